#include "worker/operators/key_table.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/data/compare.h"
#include "common/data/hash.h"
#include "worker/operators/batches.h"

namespace sluice::exec {
namespace {

// The array may have this many places for each key, which is about the memory that a hash table would take.
constexpr uint64_t kDirectPlacesPerKey = 8;
constexpr size_t kPrefetchRows = 32;
// Smaller tables stay in the cache, where prefetching only costs.
constexpr size_t kPrefetchFromSlots = 1 << 16;
constexpr size_t kSparseKeys = 1 << 14;
// Up to this many keys, a table grows to four times its size and so is rebuilt half as often.
constexpr size_t kEagerKeys = 1 << 17;

// A small table is kept emptier: it has the room, and every collision is a mispredicted branch.
size_t SlotsFor(size_t keys) { return std::max(keys * 2, std::min(keys, kSparseKeys) * 4); }

// An array that fits the cache is worth having even when it is nearly empty.
uint64_t WidestDirectSpan(uint64_t keys) {
  return std::max(keys * kDirectPlacesPerKey, std::min<uint64_t>(keys * 256, 1 << 18));
}

bool IsOneInteger(const Batch& keys) {
  const Storage storage = keys.columns.size() == 1 ? keys.columns[0].type.storage() : Storage::kStruct;
  return storage == Storage::kByte || storage == Storage::kInt32 || storage == Storage::kInt64;
}

// Clears the flag of each row but the first, unless its bits are those of the row before. So it can miss equal values.
template <typename Word>
void ClearUnlessRepeated(const Word* words, size_t rows, uint8_t* repeats) {
  for (size_t row = 1; row < rows; ++row) repeats[row] &= words[row] == words[row - 1] ? 1 : 0;
}

// A flag for each of the first rows: whether its key is surely that of the row before.
std::vector<uint8_t> FindRepeats(const Batch& keys, size_t rows) {
  std::vector<uint8_t> repeats(rows, 1);
  repeats[0] = 0;
  for (const Column& key : keys.columns) {
    if (key.type.is_nested()) return std::vector<uint8_t>(rows);
    if (key.validity) ClearUnlessRepeated(key.valid(), rows, repeats.data());
    const size_t width = key.type.width();
    if (width == 1) ClearUnlessRepeated(key.data<uint8_t>(), rows, repeats.data());
    if (width == 4) ClearUnlessRepeated(key.data<uint32_t>(), rows, repeats.data());
    if (width == 8) ClearUnlessRepeated(key.data<uint64_t>(), rows, repeats.data());
    if (width == 16) ClearUnlessRepeated(key.data<UInt128>(), rows, repeats.data());
  }
  return repeats;
}

// Rows often come in runs of one key, as the lines of an order do. Where hashing costs much, it is done once a run.
template <typename Identify>
void IdentifyRuns(const Batch& keys, std::vector<uint32_t>& ids, Identify identify) {
  constexpr size_t kSampleRows = 64;
  if (keys.rows < kSampleRows || IsOneInteger(keys)) return identify(keys, ids);
  if (std::ranges::count(FindRepeats(keys, kSampleRows), 1) < std::ptrdiff_t{kSampleRows / 2})
    return identify(keys, ids);
  const std::vector<uint8_t> repeats = FindRepeats(keys, keys.rows);
  std::vector<uint32_t> run_ids;
  identify(keys.Take(RowsWhere(keys.rows, [&](uint32_t row) { return repeats[row] == 0; })), run_ids);
  ids.resize(keys.rows);
  size_t runs = 0;
  for (size_t row = 0; row < keys.rows; ++row) ids[row] = run_ids[(runs += 1 - repeats[row]) - 1];
}

}  // namespace

// What stands for each row's key in the table: one integer itself, or else the hash.
class KeyTable::Prints {
 public:
  explicit Prints(const Batch& keys) : exact(IsOneInteger(keys)) {
    const Column& first = keys.columns[0];
    const Storage storage = exact ? first.type.storage() : Storage::kStruct;
    if (!exact) HashRows(keys.columns, keys.rows, computed_);
    if (storage == Storage::kByte) computed_.assign(first.data<uint8_t>(), first.data<uint8_t>() + keys.rows);
    if (storage == Storage::kInt32) computed_.assign(first.data<int32_t>(), first.data<int32_t>() + keys.rows);
    values = storage == Storage::kInt64 ? first.data<uint64_t>() : computed_.data();
    if (exact) valid = first.valid();
  }

  bool exact = false;
  const uint64_t* values = nullptr;
  const uint8_t* valid = nullptr;  // Set only if a NULL has no print.

 private:
  std::vector<uint64_t> computed_;
};

// Searches the slots. As a small value, it stays in registers while a loop writes to memory.
class KeyTable::Slots {
 public:
  explicit Slots(std::span<const Slot> slots)
      : slots_(slots.data()), mask_(slots.size() - 1), shift_(64 - std::countr_zero(slots.size())) {}

  // The slot that holds the print, or else the free one where it belongs.
  size_t PlaceOf(uint64_t print) const {
    size_t place = HomeOf(print);
    // One branch for both tests, since either alone is hard to predict.
    while (std::min<uint64_t>(slots_[place].print ^ print, slots_[place].id ^ kAbsent) != 0)
      place = (place + 1) & mask_;
    return place;
  }

  // Asks for the slot that a later row will need.
  void Prefetch(const uint64_t* prints, size_t row, size_t rows) const {
    if (mask_ >= kPrefetchFromSlots && row + kPrefetchRows < rows)
      __builtin_prefetch(&slots_[HomeOf(prints[row + kPrefetchRows])]);
  }

 private:
  size_t HomeOf(uint64_t print) const {
    print *= 0x9E3779B97F4A7C15ULL;
    return (print ^ (print >> 32)) * 0xD6E8FEB86659FD93ULL >> shift_;
  }

  const Slot* slots_;
  size_t mask_;
  int shift_;
};

void KeyTable::ResizeSlots(size_t keys) {
  const size_t count = std::max<size_t>(16, std::bit_ceil(SlotsFor(keys < kEagerKeys ? keys * 2 : keys)));
  const Buffer old_memory = std::exchange(slot_memory_, Buffer::Filled(count * sizeof(Slot), 0xFF));
  const std::span<Slot> old = std::exchange(slots_, {slot_memory_.data<Slot>(), count});
  // Whether a slot is taken cannot be predicted, so those that are get gathered without a branch.
  size_t taken = 0;
  for (const Slot slot : old) {
    old[taken] = slot;
    taken += slot.id != kAbsent ? 1 : 0;
  }
  const Slots slots(slots_);
  for (const Slot& slot : old.first(taken)) slots_[slots.PlaceOf(slot.print)] = slot;
}

void KeyTable::MakeRoomForIntegers(const Prints& prints, size_t rows) {
  int64_t lowest = lowest_;
  int64_t highest = highest_;
  for (size_t row = 0; row < rows; ++row) {
    if (prints.valid != nullptr && prints.valid[row] == 0) continue;
    lowest = std::min(lowest, static_cast<int64_t>(prints.values[row]));
    highest = std::max(highest, static_cast<int64_t>(prints.values[row]));
  }
  lowest_ = lowest;
  highest_ = highest;
  if (lowest > highest) return;

  const uint64_t span = static_cast<uint64_t>(highest) - static_cast<uint64_t>(lowest);
  const size_t keys = size_ + rows;
  const size_t places = direct_.empty() ? 0 : direct_.size() - 1;
  if (span < places && static_cast<uint64_t>(lowest) - direct_base_ < places - span) return;
  if (SlotsFor(keys) <= slots_.size()) return;
  if (span < WidestDirectSpan(keys)) {
    slots_ = {};
    slot_memory_ = {};
    // Keys mostly rise, so that is where most of the spare room goes.
    direct_base_ = static_cast<uint64_t>(lowest) - span / 4;
    direct_.assign(span * 2 + 2, kAbsent);
    Reindex();
  } else {
    const bool was_direct = !std::exchange(direct_, std::vector<uint32_t>()).empty();
    ResizeSlots(keys);
    if (was_direct) Reindex();
  }
}

void KeyTable::Reindex() {
  const Batch stored{size_, keys_};
  std::vector<uint32_t> ids(kBatchRows);
  size_ = 0;
  null_id_ = kAbsent;
  while (size_ < stored.rows) {
    const Batch part = stored.Slice(size_, std::min(kBatchRows, stored.rows - size_));
    Assign(Prints(part), part.rows, ids.data());
  }
}

std::vector<uint32_t> KeyTable::Assign(const Prints& prints, size_t rows, uint32_t* ids) {
  std::vector<uint32_t> fresh(rows);
  const uint64_t* values = prints.values;
  const auto assign = [&, rows, ids, valid = prints.valid, first = size_](auto locate) {
    uint32_t* fresh_rows = fresh.data();
    uint32_t next = first;
    for (uint32_t row = 0; row < rows; ++row) {
      uint32_t& place = valid != nullptr && valid[row] == 0 ? null_id_ : locate(row);
      const uint32_t found = place;
      // Without a branch: kAbsent is above every id.
      ids[row] = place = std::min(found, next);
      fresh_rows[next - first] = row;
      next += found == kAbsent ? 1 : 0;
    }
    size_ = next;
    fresh.resize(next - first);
  };
  if (slots_.empty()) {
    assign([values, direct = direct_.data(), base = direct_base_](uint32_t row) -> uint32_t& {
      return direct[values[row] - base];
    });
  } else {
    assign([values, rows, slots = Slots(slots_), places = slots_.data()](uint32_t row) -> uint32_t& {
      slots.Prefetch(values, row, rows);
      Slot& slot = places[slots.PlaceOf(values[row])];
      slot.print = values[row];
      return slot.id;
    });
  }
  return fresh;
}

void KeyTable::Store(const Batch& keys, Rows rows) {
  if (rows.empty()) return;
  keys_.clear();
  for (size_t i = 0; i < keys.columns.size(); ++i) {
    if (i == builders_.size()) builders_.emplace_back(keys.columns[i].type);
    builders_[i].AppendRows(keys.columns[i], rows);
    keys_.push_back(builders_[i].View());
  }
}

std::vector<uint32_t> KeyTable::Mismatches(const Batch& keys, Rows ids) const {
  Rows rows = AllRows(keys.rows);
  std::vector<uint32_t> found_rows;
  std::vector<uint32_t> found_ids;
  if (std::count(ids.begin(), ids.end(), kAbsent) > 0) {
    rows = found_rows = RowsWhere(keys.rows, [ids](uint32_t row) { return ids[row] != kAbsent; });
    for (const uint32_t row : rows) found_ids.push_back(ids[row]);
    ids = found_ids;
  }
  if (rows.empty()) return {};
  std::vector<uint8_t> same(rows.size(), 1);
  for (size_t i = 0; i < keys_.size(); ++i) ClearUnlessSame(keys.columns[i], rows, keys_[i], ids, same.data());
  if (std::memchr(same.data(), 0, same.size()) == nullptr) return {};
  std::vector<uint32_t> mismatches = RowsWhere(rows.size(), [&](uint32_t i) { return same[i] == 0; });
  for (uint32_t& i : mismatches) i = rows[i];
  return mismatches;
}

uint64_t KeyTable::ResolveCollision(const Batch& keys, uint32_t row, uint64_t print) const {
  const std::vector<Direction> directions(keys_.size());
  uint32_t id = 0;
  do {
    id = slots_[Slots(slots_).PlaceOf(++print)].id;
  } while (id != kAbsent && CompareRows(keys.columns, row, keys_, id, directions) != 0);
  return print;
}

void KeyTable::Insert(const Batch& keys, std::vector<uint32_t>& ids) {
  if (keys.columns.empty()) {
    if (keys.rows > 0) size_ = 1;
    return ids.assign(keys.rows, 0);
  }
  IdentifyRuns(keys, ids, [this](const Batch& each, std::vector<uint32_t>& found) { InsertEach(each, found); });
}

void KeyTable::InsertEach(const Batch& keys, std::vector<uint32_t>& ids) {
  const Prints prints(keys);
  if (prints.exact) {
    MakeRoomForIntegers(prints, keys.rows);
  } else if (SlotsFor(size_ + keys.rows) >= slots_.size()) {
    ResizeSlots(size_ + keys.rows);
  }
  ids.resize(keys.rows);
  Store(keys, Assign(prints, keys.rows, ids.data()));
  if (prints.exact) return;
  for (const uint32_t row : Mismatches(keys, ids)) {
    const uint64_t print = ResolveCollision(keys, row, prints.values[row]);
    Slot& slot = slots_[Slots(slots_).PlaceOf(print)];
    if (slot.id == kAbsent) {
      slot = {print, size_++};
      Store(keys, {&row, 1});
    }
    ids[row] = slot.id;
  }
}

void KeyTable::Find(const Batch& keys, std::vector<uint32_t>& ids) const {
  if (keys.columns.empty() || size_ == 0) return ids.assign(keys.rows, size_ == 0 ? kAbsent : 0);
  IdentifyRuns(keys, ids, [this](const Batch& each, std::vector<uint32_t>& found) { FindEach(each, found); });
}

void KeyTable::FindEach(const Batch& keys, std::vector<uint32_t>& ids) const {
  const Prints prints(keys);
  const uint64_t* values = prints.values;
  const size_t rows = keys.rows;
  ids.resize(rows);
  if (slots_.empty()) {
    // Without a branch: a key outside the array reads its last place, which no key has.
    const uint32_t* direct = direct_.empty() ? &kAbsent : direct_.data();
    const uint64_t last = direct_.empty() ? 0 : direct_.size() - 1;
    const uint64_t base = direct_base_;
    uint32_t* found = ids.data();
    for (size_t row = 0; row < rows; ++row) found[row] = direct[std::min(values[row] - base, last)];
  } else {
    const Slots slots(slots_);
    for (size_t row = 0; row < rows; ++row) {
      slots.Prefetch(values, row, rows);
      ids[row] = slots_[slots.PlaceOf(values[row])].id;
    }
  }
  if (const uint8_t* valid = prints.valid) {
    const uint32_t null_id = null_id_;
    for (size_t row = 0; row < rows; ++row) ids[row] = valid[row] != 0 ? ids[row] : null_id;
  }
  if (prints.exact) return;
  for (const uint32_t row : Mismatches(keys, ids))
    ids[row] = slots_[Slots(slots_).PlaceOf(ResolveCollision(keys, row, values[row]))].id;
}

size_t KeyTable::bytes() const {
  size_t total = slots_.size() * sizeof(Slot) + direct_.size() * sizeof(uint32_t);
  for (const ColumnBuilder& builder : builders_) total += builder.bytes();
  return total;
}

}  // namespace sluice::exec
