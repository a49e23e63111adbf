// Numbers distinct keys in the order of their arrival: the heart of joins, aggregates and dedupes.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "common/data/column_builder.h"

namespace sluice::exec {

// Keys have any number of columns of any types, and NULL equals NULL. One integer is found in an array while the keys
// are dense, and otherwise by itself in a hash table. Other keys are found by their 64-bit hash, and then compared.
// Find may run in many threads at once.
class KeyTable {
 public:
  static constexpr uint32_t kAbsent = std::numeric_limits<uint32_t>::max();

  // Both replace `ids` with one for each row of `keys`.
  void Insert(const Batch& keys, std::vector<uint32_t>& ids);
  void Find(const Batch& keys, std::vector<uint32_t>& ids) const;

  size_t size() const { return size_; }
  size_t bytes() const;
  // The lowest and highest key, if it is one integer and there are some.
  std::optional<std::pair<int64_t, int64_t>> IntegerSpan() const {
    return lowest_ <= highest_ ? std::optional(std::pair(lowest_, highest_)) : std::nullopt;
  }
  // The keys by id. They hold until the next Insert.
  const std::vector<Column>& keys() const { return keys_; }

 private:
  using Print [[gnu::aligned(4)]] = uint64_t;
  struct Slot {
    Print print = 0;
    uint32_t id = kAbsent;
  };
  class Prints;
  class Slots;

  void InsertEach(const Batch& keys, std::vector<uint32_t>& ids);
  void FindEach(const Batch& keys, std::vector<uint32_t>& ids) const;

  void MakeRoomForIntegers(const Prints& prints, size_t rows);
  void ResizeSlots(size_t keys);
  void Reindex();
  // Gives ids to rows by their prints alone, and returns the rows that were new.
  std::vector<uint32_t> Assign(const Prints& prints, size_t rows, uint32_t* ids);

  void Store(const Batch& keys, Rows rows);
  // The rows whose id is that of another key with the same hash.
  std::vector<uint32_t> Mismatches(const Batch& keys, Rows ids) const;
  // The print under which such a row's key stands, or would.
  uint64_t ResolveCollision(const Batch& keys, uint32_t row, uint64_t print) const;

  uint32_t size_ = 0;
  std::vector<ColumnBuilder> builders_;
  std::vector<Column> keys_;

  Buffer slot_memory_;
  std::span<Slot> slots_;

  // For one integer.
  uint32_t null_id_ = kAbsent;
  int64_t lowest_ = std::numeric_limits<int64_t>::max();
  int64_t highest_ = std::numeric_limits<int64_t>::min();
  std::vector<uint32_t> direct_;
  uint64_t direct_base_ = 0;
};

}  // namespace sluice::exec
