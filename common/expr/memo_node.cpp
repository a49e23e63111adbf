// Computes a costly function of one text or date column once for each distinct value, for as long as that pays.
#include <functional>
#include <map>
#include <optional>

#include "common/data/column_builder.h"
#include "common/expr/node.h"

namespace sluice::expr {
namespace {

constexpr size_t kMaxEntries = 20'000;
constexpr size_t kMaxBytes = 2 << 20;
// After values turn out not to repeat, this many rows pass before the next try.
constexpr int64_t kRestRows = 1 << 20;
// Fewer rows than this say nothing, and are not worth a table.
constexpr size_t kLeastRows = 64;

// Numbers distinct texts from 1.
class KeyTable {
 public:
  // Gives each row its key's number, or 0 for NULL, and appends the rows that brought a new key.
  template <typename KeyAt>
  void Number(size_t rows, const uint8_t* valid, KeyAt key_at, uint32_t* numbers, std::vector<uint32_t>& new_rows) {
    // First, without branches, the short keys that lie in their first slot: nearly all, where values repeat.
    missed_.resize(rows);
    uint32_t* __restrict missed = missed_.data();
    const uint32_t* slots = slots_.data();
    const Text* keys = keys_.data();
    const int shift = shift_;
    size_t missed_count = 0;
    for (uint32_t row = 0; row < rows; ++row) {
      const Text key = key_at(row);
      const uint32_t number = slots[Hash(key.head(), key.tail()) >> shift];
      numbers[row] = number;
      missed[missed_count] = row;
      missed_count += (((keys[number].head() ^ key.head()) | (keys[number].tail() ^ key.tail())) != 0) | (number == 0);
    }
    for (const uint32_t row : std::span(missed_).first(missed_count)) {
      if (valid != nullptr && valid[row] == 0) continue;
      const Text key = key_at(row);
      const size_t slot = SlotOf(key);
      numbers[row] = slots_[slot];
      if (numbers[row] != 0) continue;
      numbers[row] = Add(key, slot);
      new_rows.push_back(row);
    }
    for (size_t row = 0; valid != nullptr && row < rows; ++row) numbers[row] *= valid[row];
  }

  size_t size() const { return keys_.size() - 1; }
  size_t bytes() const { return arena_.bytes(); }

 private:
  // A sparse table, since a collision costs a mispredicted branch.
  static constexpr size_t kSlotsPerKey = 8;
  static constexpr int kFirstBits = 10;

  // Only the high bits are good.
  static uint64_t Hash(uint64_t head, uint64_t rest) {
    const uint64_t mixed = head * 0x9E3779B97F4A7C15 + rest;
    return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93;
  }

  size_t SlotOf(const Text& key) const {
    size_t slot = Hash(key.head(), key.is_inline() ? key.tail() : std::hash<std::string_view>()(key.view())) >> shift_;
    while (slots_[slot] != 0 && keys_[slots_[slot]] != key) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  [[gnu::noinline]] uint32_t Add(const Text& key, size_t slot) {
    slots_[slot] = keys_.size();
    keys_.push_back(arena_.Copy(key));
    if (keys_.size() * kSlotsPerKey > slots_.size()) {
      slots_.assign(slots_.size() * 2, 0);
      --shift_;
      for (uint32_t number = 1; number < keys_.size(); ++number) slots_[SlotOf(keys_[number])] = number;
    }
    return size();
  }

  std::vector<uint32_t> slots_ = std::vector<uint32_t>(1 << kFirstBits);
  int shift_ = 64 - kFirstBits;
  std::vector<Text> keys_ = {Text()};
  Arena arena_;
  std::vector<uint32_t> missed_;
};

class MemoNode : public Node {
 public:
  MemoNode(Type result, NodePtr key, NodePtr function)
      : type_(std::move(result)), key_(std::move(key)), function_(std::move(function)) {}

  Column Evaluate(const Frame& frame, RowErrors& errors) override {
    const Batch keys{frame.rows, {key_->Evaluate(frame, errors)}};
    rest_rows_ -= static_cast<int64_t>(frame.rows);
    if (rest_rows_ > 0 || (!memo_ && frame.rows < kLeastRows)) return function_->Evaluate({keys}, errors);
    if (!memo_) {
      memo_.emplace(type_);
      Remember({1, {Column::Nulls(keys.columns[0].type, 1)}});
    }
    NumberRows(keys.columns[0]);
    if (!new_rows_.empty()) Remember(keys.Take(new_rows_));
    ReportFailures(errors);
    Column result = memo_->results.View().Take(numbers_);
    if (!keys.columns[0].validity && !memo_->gave_null) result.validity = {};
    Review(frame.rows);
    return result;
  }

 private:
  struct Memo {
    explicit Memo(const Type& type) : results(type) {}

    KeyTable keys;
    ColumnBuilder results;  // By the key's number.
    std::map<uint32_t, std::string> failures;
    bool gave_null = false;  // For a key that is not NULL.
    size_t rows = 0;
  };

  void NumberRows(const Column& keys) {
    numbers_.resize(keys.size);
    new_rows_.clear();
    if (keys.type.storage() == Storage::kText) {
      const auto key_at = [texts = keys.data<Text>()](size_t row) { return texts[row]; };
      memo_->keys.Number(keys.size, keys.valid(), key_at, numbers_.data(), new_rows_);
    } else {
      const auto key_at = [days = keys.values.data()](size_t row) {
        return Text::FromPadded(days + row * sizeof(int32_t), sizeof(int32_t));
      };
      memo_->keys.Number(keys.size, keys.valid(), key_at, numbers_.data(), new_rows_);
    }
  }

  void Remember(const Batch& keys) {
    RowErrors errors;
    const Column results = function_->Evaluate({keys}, errors);
    const size_t first = memo_->results.size();
    for (RowError& error : errors) memo_->failures.emplace(first + error.row, std::move(error.reason));
    for (size_t row = 0; first > 0 && row < results.size; ++row) memo_->gave_null |= results.IsNull(row);
    memo_->results.AppendAll(results);
  }

  void ReportFailures(RowErrors& errors) const {
    if (memo_->failures.empty()) return;
    for (uint32_t row = 0; row < numbers_.size(); ++row) {
      const auto failure = memo_->failures.find(numbers_[row]);
      if (failure != memo_->failures.end()) errors.push_back({row, failure->second});
    }
  }

  // A full table starts again: at once if it was of use, as when the values drift, and otherwise after a rest.
  void Review(size_t rows) {
    memo_->rows += rows;
    const size_t entries = memo_->keys.size();
    const bool full = entries > kMaxEntries || memo_->keys.bytes() + memo_->results.bytes() > kMaxBytes;
    const bool all_distinct = entries > 1000 && entries * 100 > memo_->rows * 98;
    if (!full && !all_distinct) return;
    if (memo_->rows < 3 * entries) rest_rows_ = kRestRows;
    memo_.reset();
  }

  Type type_;
  NodePtr key_;
  NodePtr function_;
  std::optional<Memo> memo_;
  int64_t rest_rows_ = 0;
  std::vector<uint32_t> numbers_;
  std::vector<uint32_t> new_rows_;
};

}  // namespace

NodePtr MakeMemoNode(const Type& result, NodePtr key, NodePtr function) {
  return std::make_unique<MemoNode>(result, std::move(key), std::move(function));
}

}  // namespace sluice::expr
