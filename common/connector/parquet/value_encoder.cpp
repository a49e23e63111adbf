#include "common/connector/parquet/value_encoder.h"

#include <bit>

#include "common/connector/parquet/packing.h"
#include "common/data/column_builder.h"
#include "common/data/text_words.h"

namespace sluice::parquet_io {
namespace {

template <typename T>
std::span<const T> ValuesOf(const Column& column) {
  return {column.data<T>(), column.size};
}

TypeKind StoredKind(Physical physical) {
  if (physical == Physical::kBool) return TypeKind::kBool;
  if (physical == Physical::kInt32 || physical == Physical::kFloat) return TypeKind::kInt;
  return physical == Physical::kInt64 || physical == Physical::kDouble ? TypeKind::kBigint : TypeKind::kBytes;
}

size_t TotalSize(std::span<const Text> texts) {
  size_t total = 0;
  for (const Text& text : texts) total += text.size();
  return total;
}

void AppendTexts(std::span<const Text> texts, ByteWriter& out) {
  char* next = out.Reserve(TotalSize(texts));
  for (const Text& text : texts) next = CopyText(text, next);
  out.EndAt(next);
}

class PlainEncoder : public ValueEncoder {
 public:
  explicit PlainEncoder(Physical physical) : physical_(physical) {}

  void Add(const Column& values) override {
    if (physical_ == Physical::kFixedBytes) return AppendTexts(ValuesOf<Text>(values), bytes_);
    if (physical_ != Physical::kBytes) return bytes_.Append({values.values.data(), values.size * values.type.width()});
    char* next = bytes_.Reserve(TotalSize(ValuesOf<Text>(values)) + values.size * sizeof(uint32_t));
    for (const Text& text : ValuesOf<Text>(values)) {
      StoreUnaligned(next, text.size());
      next = CopyText(text, next + sizeof(uint32_t));
    }
    bytes_.EndAt(next);
  }

  size_t bytes() const override { return bytes_.size(); }

  void Finish(ByteWriter& out) override {
    if (physical_ == Physical::kBool) {
      AppendPacked<uint8_t>({reinterpret_cast<const uint8_t*>(bytes_.data()), bytes_.size()}, 1, out);
    } else {
      out.Append(bytes_.view());
    }
    bytes_.Clear();
  }

 private:
  Physical physical_;
  ByteWriter bytes_;
};

template <typename T>
class IntegerDeltaEncoder : public ValueEncoder {
 public:
  void Add(const Column& values) override { deltas_.Add(ValuesOf<T>(values)); }
  size_t bytes() const override { return deltas_.bytes(); }
  void Finish(ByteWriter& out) override { deltas_.Finish(out); }

 private:
  DeltaEncoder<T> deltas_;
};

class DeltaLengthEncoder : public ValueEncoder {
 public:
  void Add(const Column& values) override {
    const std::span<const Text> texts = ValuesOf<Text>(values);
    const Buffer sizes(texts.size() * sizeof(int32_t));
    for (size_t i = 0; i < texts.size(); ++i) sizes.data<uint32_t>()[i] = texts[i].size();
    sizes_.Add({sizes.data<int32_t>(), texts.size()});
    AppendTexts(texts, bytes_);
  }

  size_t bytes() const override { return sizes_.bytes() + bytes_.size(); }

  void Finish(ByteWriter& out) override {
    sizes_.Finish(out);
    out.Append(bytes_.view());
    bytes_.Clear();
  }

 private:
  DeltaEncoder<int32_t> sizes_;
  ByteWriter bytes_;
};

// Its top bits spread any run of consecutive numbers evenly, so small ranges meet no collisions.
constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

struct AnyValues {
  static uint64_t Hash(int64_t value) { return static_cast<uint64_t>(value) * kGoldenRatio; }
  static uint64_t Hash(const Text& text) { return HashText(text); }
  static bool Same(int64_t value, int64_t entry) { return value == entry; }
  static bool Same(const Text& value, const Text& entry) { return SameText(value, entry); }
};

struct InlineTexts {
  static uint64_t Hash(const Text& text) { return HashInlineText(text); }
  static bool Same(const Text& value, const Text& entry) { return SameAsInlineText(value, entry); }
};

template <typename T>
class HashDictionary : public Dictionary {
 public:
  explicit HashDictionary(TypeKind kind) : entries_(kind) { Rebuild(kFirstSlots); }

  void Add(const Column& values, uint16_t* indices) override {
    const std::span<const T> added = ValuesOf<T>(values);
    if (added.empty()) return;
    if (size() == 0) Insert(added[0]);
    if constexpr (std::is_same_v<T, Text>) {
      if (AreAllInline(added)) return AddAll<InlineTexts>(added, indices);
    }
    AddAll<AnyValues>(added, indices);
  }

  Column entries() const override { return entries_.View(); }
  size_t size() const override { return entries_.size(); }
  size_t plain_bytes() const override { return plain_bytes_; }
  size_t memory_bytes() const override { return entries_.bytes() + slots_.size() * sizeof(uint16_t); }

 private:
  static constexpr uint16_t kEmpty = kMaxEntries;
  static constexpr size_t kFirstSlots = 1024;
  // Sparse, so that few values are not in their first slot.
  static constexpr size_t kSlotsPerEntry = 6;
  static constexpr size_t kCachedTexts = 1024;

  static void Prefetch(int64_t /*entry*/) {}
  static void Prefetch(const Text& entry) { __builtin_prefetch(std::bit_cast<const char*>(entry.tail())); }

  template <typename Values>
  [[gnu::flatten]] void AddAll(std::span<const T> added, uint16_t* indices) {
    const Buffer misses(added.size() * sizeof(uint32_t));
    const size_t miss_count = FindInFirstSlot<Values>(added, indices, misses.data<uint32_t>());
    for (const uint32_t row : Rows(misses.data<uint32_t>(), miss_count))
      indices[row] = FindOrInsert<Values>(added[row]);
  }

  // Lists the rows that it did not find, and returns their count. An empty slot leads to the last entry, which is not
  // the value, or the slot would be taken.
  template <typename Values>
  size_t FindInFirstSlot(std::span<const T> values, uint16_t* indices, uint32_t* misses) const {
    const T* entries = entries_.data<T>();
    const uint16_t* slots = slots_.data();
    const int shift = shift_;
    const size_t last = size() - 1;
    if (std::is_same_v<T, Text> && last >= kCachedTexts) {
      // In loops this short, many misses of the cache overlap.
      for (size_t row = 0; row < values.size(); ++row) misses[row] = Values::Hash(values[row]) >> shift;
      for (size_t row = 0; row < values.size(); ++row) indices[row] = slots[misses[row]];
      for (size_t row = 0; row < values.size(); ++row) Prefetch(entries[std::min<size_t>(indices[row], last)]);
    } else {
      for (size_t row = 0; row < values.size(); ++row) indices[row] = slots[Values::Hash(values[row]) >> shift];
    }
    size_t miss_count = 0;
    for (size_t row = 0; row < values.size(); ++row) {
      misses[miss_count] = static_cast<uint32_t>(row);
      miss_count += Values::Same(values[row], entries[std::min<size_t>(indices[row], last)]) ? 0 : 1;
    }
    return miss_count;
  }

  template <typename Values>
  uint16_t FindOrInsert(const T& value) {
    for (size_t slot = Values::Hash(value) >> shift_; slots_[slot] != kEmpty; slot = (slot + 1) & (slots_.size() - 1)) {
      if (Values::Same(value, entries_.data<T>()[slots_[slot]])) return slots_[slot];
    }
    return Insert(value);
  }

  [[gnu::noinline]] uint16_t Insert(const T& value) {
    const size_t index = size();
    if (index * kSlotsPerEntry >= slots_.size()) Rebuild(slots_.size() * 2);
    if constexpr (std::is_same_v<T, Text>) {
      entries_.AppendText(value.view());
      plain_bytes_ += sizeof(uint32_t) + value.size();
    } else {
      entries_.Append(value);
      plain_bytes_ += sizeof(T);
    }
    Place(index);
    return static_cast<uint16_t>(index);
  }

  void Place(size_t index) {
    size_t slot = AnyValues::Hash(entries_.data<T>()[index]) >> shift_;
    while (slots_[slot] != kEmpty) slot = (slot + 1) & (slots_.size() - 1);
    slots_[slot] = static_cast<uint16_t>(index);
  }

  void Rebuild(size_t slot_count) {
    slots_.assign(slot_count, kEmpty);
    shift_ = 64 - std::countr_zero(slot_count);
    for (size_t index = 0; index < size(); ++index) Place(index);
  }

  ColumnBuilder entries_;
  size_t plain_bytes_ = 0;
  std::vector<uint16_t> slots_;
  int shift_ = 0;
};

}  // namespace

Column ToStored(const Leaf& leaf, Column values) {
  const TypeKind kind = StoredKind(leaf.physical);
  if (values.size == 0) return Column::Allocate(kind, 0);
  if (leaf.physical == Physical::kBool || leaf.physical == Physical::kBytes) {
    values.type = kind;
    return values;
  }
  const Buffer stored = Narrow(values, leaf.layout);
  if (leaf.physical != Physical::kFixedBytes) return {kind, values.size, stored};
  RowErrors none;
  return Widen(stored, values.size, {FixedLayout::Form::kBytes, leaf.layout.width}, kind, none);
}

std::span<const Encoding> DirectEncodings(Physical physical) {
  static constexpr Encoding kForIntegers[] = {Encoding::kDelta, Encoding::kPlain};
  static constexpr Encoding kForBytes[] = {Encoding::kDeltaLength};
  static constexpr Encoding kForOthers[] = {Encoding::kPlain};
  if (physical == Physical::kInt32 || physical == Physical::kInt64) return kForIntegers;
  return physical == Physical::kBytes ? std::span(kForBytes) : kForOthers;
}

std::unique_ptr<ValueEncoder> MakeValueEncoder(Physical physical, Encoding encoding) {
  if (encoding == Encoding::kPlain) return std::make_unique<PlainEncoder>(physical);
  if (encoding == Encoding::kDeltaLength) return std::make_unique<DeltaLengthEncoder>();
  if (physical == Physical::kInt32) return std::make_unique<IntegerDeltaEncoder<int32_t>>();
  return std::make_unique<IntegerDeltaEncoder<int64_t>>();
}

std::unique_ptr<Dictionary> MakeDictionary(Physical physical) {
  const TypeKind kind = StoredKind(physical);
  if (kind == TypeKind::kBool) return nullptr;
  if (kind == TypeKind::kInt) return std::make_unique<HashDictionary<int32_t>>(kind);
  if (kind == TypeKind::kBigint) return std::make_unique<HashDictionary<int64_t>>(kind);
  return std::make_unique<HashDictionary<Text>>(kind);
}

}  // namespace sluice::parquet_io
