// One block of nested records, as a parser leaves it: for each value, only its kind and where its text lies.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "common/connector/record/shape.h"
#include "common/connector/source.h"
#include "common/data/buffer.h"
#include "common/text/cell_parser.h"

namespace sluice::record {

// A run of the block's text (a string's lies between its quotes), or for a list a run of its elements' rows.
class Slot {
 public:
  Slot() = default;
  Slot(ValueKind kind, size_t offset, size_t size)
      : bits_(static_cast<uint64_t>(kind) | size << kKindBits | offset << 32) {}

  ValueKind kind() const { return static_cast<ValueKind>(bits_ & ((1U << kKindBits) - 1)); }
  uint32_t offset() const { return bits_ >> 32; }
  uint32_t size() const { return static_cast<uint32_t>(bits_) >> kKindBits; }
  bool is_null() const { return kind() <= ValueKind::kNull; }

 private:
  static constexpr int kKindBits = 4;
  static_assert(kMaxRecordBytes < size_t{1} << (32 - kKindBits));

  uint64_t bits_ = 0;
};

// The records, or the elements of one list. A row has a slot for each value in it, with those of nested objects.
class SlotRows {
 public:
  // Before the first row.
  uint32_t AddSlot() { return width_++; }

  // A row of absent values. It moves when the next is added.
  Slot* AddRow() {
    if ((count_ + 1) * width_ > slots_.size()) slots_.resize(2 * (count_ + 1) * width_);
    return slots_.data() + count_++ * width_;
  }
  void Truncate(size_t count) {
    std::fill(slots_.data() + count * width_, slots_.data() + count_ * width_, Slot());
    count_ = count;
  }

  const Slot* data() const { return slots_.data(); }
  size_t width() const { return width_; }
  size_t count() const { return count_; }

 private:
  std::vector<Slot> slots_;  // Absent from the last row on.
  size_t width_ = 0;
  size_t count_ = 0;
};

// One place in the records. A struct or list that nothing asks for has no children, as if it were a scalar.
struct Node {
  Shape* shape = nullptr;
  SlotRows* rows = nullptr;
  uint32_t slot = 0;
  std::vector<Node> children;     // A struct's fields, or a list's element, which has rows of its own.
  bool is_used = false;           // It or something below it is requested.
  bool ignores_new_keys = false;  // No requested column would show them.

  // For a scalar that is used, one of these.
  std::optional<InferredColumn> inferred;
  std::optional<CellParser> parser;
};

// For one thread.
class RecordTable {
 public:
  // The shape is resolved.
  RecordTable(Shape record, const InferenceRules& rules, const ScanRequest& request);
  RecordTable(const RecordTable&) = delete;
  RecordTable& operator=(const RecordTable&) = delete;

  Node& root() { return root_; }
  SlotRows& records() { return *root_.rows; }
  bool full() const { return root_.rows->count() >= max_records_; }
  void Clear();

  // The shape with all that its values have shown, and with the request's `keeps_type`.
  Shape Learnt();

 private:
  void Use(Node& node, bool whole);
  void AddChildren(Node& node);

  Shape shape_;
  InferenceRules rules_;
  std::deque<SlotRows> all_rows_;
  Node root_;
  size_t max_records_ = 0;
};

}  // namespace sluice::record
