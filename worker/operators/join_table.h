// The build side of a hash join, in memory.
#pragma once

#include <optional>
#include <vector>

#include "common/plan/plan.h"
#include "worker/operators/batches.h"
#include "worker/operators/key_table.h"

namespace sluice::exec {

inline bool KeepsUnmatchedBuild(JoinKind kind) { return kind == JoinKind::kRight || kind == JoinKind::kFull; }
inline bool KeepsUnmatchedProbe(JoinKind kind) {
  return kind == JoinKind::kLeft || kind == JoinKind::kFull || kind == JoinKind::kLookup;
}
// The other kinds only ask whether a row has a match.
inline bool EmitsPairs(JoinKind kind) {
  return kind != JoinKind::kSemi && kind != JoinKind::kAnti && kind != JoinKind::kMark;
}

// Filled by one thread; after Seal, read by any number.
class JoinTable {
 public:
  // Of the `build` columns it keeps those in `payload`.
  JoinTable(const JoinOp& op, const Layout& build, const Layout& payload);

  // Both throw if a lookup's key is there already.
  void Add(const Batch& batch);
  void RequireAbsent(const Batch& batch) const;
  void Seal();

  size_t bytes() const;
  uint32_t rows() const { return rows_; }

  const KeyTable& keys() const { return keys_; }

  // Replaces `ids` with each row's key id, or KeyTable::kAbsent.
  void Find(const Batch& keys, std::vector<uint32_t>& ids) const;
  // Whether no key repeats, so that a key's id is its row.
  bool unique() const { return rows_ == keys_.size(); }
  // The rows of a key that may repeat, in the order of their arrival.
  Rows RowsOf(uint32_t id) const { return Rows(rows_by_key_).subspan(starts_[id], starts_[id + 1] - starts_[id]); }

  // Takes from a payload column. If `padded`, the row number rows() gives NULL.
  Column Gather(size_t column, Rows rows, bool padded) const { return payload_[column].Gather(rows, padded); }

 private:
  // A text column with few distinct values is kept as small codes, which stay in the cache when taken at random.
  class Payload {
   public:
    explicit Payload(const Type& type);
    void Append(const Column& column);
    void Seal(bool pad);
    size_t bytes() const;
    Column Gather(Rows rows, bool padded) const;

   private:
    ColumnBuilder builder_;
    std::optional<KeyTable> dictionary_;
    std::vector<uint16_t> codes_;
    Column values_;
    bool has_nulls_ = false;
  };

  [[noreturn]] void ThrowRepeated(const Batch& keys, size_t row) const;

  const JoinOp& op_;
  Places key_places_;
  Places payload_places_;
  std::vector<std::string> key_names_;
  KeyTable keys_;
  std::vector<Payload> payload_;
  uint32_t rows_ = 0;
  std::vector<uint32_t> key_of_row_;  // Until Seal; empty while no key repeats.
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> rows_by_key_;
};

}  // namespace sluice::exec
