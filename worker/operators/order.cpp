#include "worker/operators/order.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace sluice::exec {
namespace {

constexpr size_t kTextBytesPerWord = 7;
constexpr size_t kInsertionSortRows = 24;
constexpr int kRadixBits = 11;

// Each gives word number `depth` of a value.
uint64_t WordOf(int64_t value, size_t /*depth*/ = 0) {
  return static_cast<uint64_t>(value) ^ uint64_t { 1 } << 63;
}
uint64_t WordOf(int32_t value, size_t /*depth*/) { return WordOf(int64_t{value}); }
uint64_t WordOf(uint8_t value, size_t /*depth*/) { return value; }
uint64_t WordOf(double value, size_t /*depth*/) { return WordOf(OrderedBits(value)); }
uint64_t WordOf(float value, size_t /*depth*/) { return WordOf(OrderedBits(value)); }

// The first word is the value cut to 64 bits, which settles most comparisons; the two halves follow.
uint64_t WordOf(Int128 value, size_t depth) {
  using Limits = std::numeric_limits<int64_t>;
  if (depth == 0) return WordOf(static_cast<int64_t>(std::clamp<Int128>(value, Limits::min(), Limits::max())));
  return depth == 1 ? WordOf(static_cast<int64_t>(value >> 64)) : static_cast<uint64_t>(value);
}

// Seven bytes, and then how many are left, up to 8.
uint64_t WordOf(const Text& text, size_t depth) {
  const size_t offset = depth * kTextBytesPerWord;
  const size_t left = std::min<size_t>(text.size() - offset, kTextBytesPerWord + 1);
  uint64_t bytes = 0;
  std::memcpy(&bytes, text.data() + offset, sizeof(bytes));  // A Buffer's padding makes this safe.
  return (__builtin_bswap64(bytes) & ~(~uint64_t{0} >> 8 * std::min(left, kTextBytesPerWord))) | left;
}

// Whether values that share this word, and those before it, may still differ.
bool HasNextWord(Storage storage, uint64_t word, size_t depth) {
  if (storage == Storage::kText) return (word & 0xFF) > kTextBytesPerWord;
  return storage == Storage::kInt128 && (depth == 1 || (depth == 0 && (word == 0 || word == ~uint64_t{0})));
}

// Lists, structs and intervals are compared instead.
bool HasWords(const Type& type) { return !type.is_nested() && !type.is(TypeKind::kInterval); }

uint64_t FlipMask(Direction direction) { return direction.descending ? ~uint64_t{0} : 0; }

template <typename Visit>
void VisitValues(const Column& column, Visit visit) {
  VisitStorage(column.type.storage(), [&]<typename T>(T) {
    if constexpr (!std::is_same_v<T, ListEntry>) visit(column.data<T>());
  });
}

struct Entry {
  uint64_t word;
  uint32_t row;
};

void InsertionSort(std::span<Entry> entries) {
  for (size_t i = 1; i < entries.size(); ++i) {
    const Entry entry = entries[i];
    size_t place = i;
    for (; place > 0 && entries[place - 1].word > entry.word; --place) entries[place] = entries[place - 1];
    entries[place] = entry;
  }
}

// A stable radix sort that starts at the highest bit in which the words differ.
void SortByWord(std::span<Entry> entries, Entry* spare) {
  if (entries.size() <= kInsertionSortRows) return InsertionSort(entries);
  uint64_t lowest = entries[0].word;
  uint64_t highest = lowest;
  bool sorted = true;
  for (const Entry& entry : entries) {
    sorted &= entry.word >= highest;
    lowest = std::min(lowest, entry.word);
    highest = std::max(highest, entry.word);
  }
  if (sorted) return;

  const int bits = std::min<int>(kRadixBits, std::bit_width(entries.size()));
  const int shift = std::max<int>(std::bit_width(highest - lowest), bits) - bits;
  uint32_t all_ends[1 << kRadixBits];
  const std::span ends(all_ends, ((highest - lowest) >> shift) + 1);
  std::fill(ends.begin(), ends.end(), 0);
  for (const Entry& entry : entries) ++ends[(entry.word - lowest) >> shift];
  uint32_t begin = 0;
  for (uint32_t& end : ends) begin += std::exchange(end, begin);
  for (const Entry& entry : entries) spare[ends[(entry.word - lowest) >> shift]++] = entry;
  std::copy_n(spare, entries.size(), entries.begin());
  if (shift == 0) return;

  begin = 0;
  for (const uint32_t end : ends) {
    if (end - begin > kInsertionSortRows) SortByWord(entries.subspan(begin, end - begin), spare);
    begin = end;
  }
  InsertionSort(entries);  // Only the short stretches are left, and one pass does them all.
}

// Sorts by one word at a time, and then only the rows that tie by the next.
class RowSorter {
 public:
  RowSorter(const Batch& batch, const Ordering& ordering)
      : keys_(Project(batch, ordering.places)),
        directions_(ordering.directions),
        entries_(batch.rows * sizeof(Entry)),
        spare_(batch.rows * sizeof(Entry)) {}

  std::vector<uint32_t> Sort() {
    const std::span all(entries_.data<Entry>(), keys_.rows);
    for (uint32_t row = 0; row < all.size(); ++row) all[row] = {0, row};
    Schedule({all, 0, 0});
    while (!pending_.empty()) {
      const Tie tie = pending_.back();
      pending_.pop_back();
      Refine(tie);
    }
    std::vector<uint32_t> rows(all.size());
    for (size_t i = 0; i < all.size(); ++i) rows[i] = all[i].row;
    return rows;
  }

 private:
  // Rows that are equal before word `depth` of column `key`.
  struct Tie {
    std::span<Entry> entries;
    size_t key;
    size_t depth;
  };

  void Schedule(const Tie& tie) {
    if (tie.entries.size() > 1 && tie.key < directions_.size()) pending_.push_back(tie);
  }

  void Refine(Tie tie) {
    const Column& column = keys_.columns[tie.key];
    if (!HasWords(column.type)) return SortByComparing(tie);
    if (tie.depth == 0 && column.validity) tie.entries = SetNullsApart(tie);
    const uint64_t flip = FlipMask(directions_[tie.key]);
    VisitValues(column, [&](const auto* values) {
      for (Entry& entry : tie.entries) entry.word = WordOf(values[entry.row], tie.depth) ^ flip;
    });
    SortByWord(tie.entries, spare_.data<Entry>());

    const Storage storage = column.type.storage();
    for (size_t begin = 0, end = 1; begin < tie.entries.size(); begin = end++) {
      const uint64_t word = tie.entries[begin].word;
      while (end < tie.entries.size() && tie.entries[end].word == word) ++end;
      const std::span equal = tie.entries.subspan(begin, end - begin);
      Schedule(HasNextWord(storage, word ^ flip, tie.depth) ? Tie{equal, tie.key, tie.depth + 1}
                                                            : Tie{equal, tie.key + 1, 0});
    }
  }

  // Returns the rows that have a value.
  std::span<Entry> SetNullsApart(const Tie& tie) {
    const uint8_t* valid = keys_.columns[tie.key].valid();
    const bool nulls_first = directions_[tie.key].nulls_first;
    size_t nulls = 0;
    for (Entry& entry : tie.entries) {
      nulls += valid[entry.row] == 0 ? 1 : 0;
      entry.word = (valid[entry.row] != 0) == nulls_first ? 1 : 0;
    }
    SortByWord(tie.entries, spare_.data<Entry>());
    Schedule({nulls_first ? tie.entries.first(nulls) : tie.entries.last(nulls), tie.key + 1, 0});
    return tie.entries.subspan(nulls_first ? nulls : 0, tie.entries.size() - nulls);
  }

  void SortByComparing(const Tie& tie) const {
    const auto keys = std::span(keys_.columns).subspan(tie.key);
    std::sort(tie.entries.begin(), tie.entries.end(), [&](const Entry& left, const Entry& right) {
      const int order = CompareRows(keys, left.row, keys, right.row, directions_.subspan(tie.key));
      return order != 0 ? order < 0 : left.row < right.row;
    });
  }

  Batch keys_;
  std::span<const Direction> directions_;
  Buffer entries_;
  Buffer spare_;
  std::vector<Tie> pending_;
};

}  // namespace

void OrderPrefixes(const Column& column, Direction direction, std::vector<uint64_t>& prefixes) {
  const size_t rows = column.size;
  if (!HasWords(column.type)) return prefixes.assign(rows, 0);
  prefixes.resize(rows);
  uint64_t* words = prefixes.data();
  const uint64_t flip = FlipMask(direction);
  VisitValues(column, [=](const auto* values) {
    for (size_t row = 0; row < rows; ++row) words[row] = WordOf(values[row], 0) ^ flip;
  });
  if (const uint8_t* valid = column.valid()) {
    const uint64_t null_word = direction.nulls_first ? 0 : ~uint64_t{0};
    for (size_t row = 0; row < rows; ++row) words[row] = valid[row] != 0 ? words[row] : null_word;
  }
}

std::vector<uint32_t> SortedRows(const Batch& batch, const Ordering& ordering) {
  return RowSorter(batch, ordering).Sort();
}

}  // namespace sluice::exec
