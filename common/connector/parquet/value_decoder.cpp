#include "common/connector/parquet/value_decoder.h"

#include <algorithm>

#include "common/connector/parquet/packing.h"
#include "common/text/calendar.h"

namespace sluice::parquet_io {
namespace {

using Form = FixedLayout::Form;

constexpr int64_t kJulianDayOf1970 = 2'440'588;

// Nanoseconds of the day, then a Julian day.
Column FromInt96(const Leaf& leaf, const Buffer& stored, size_t count, RowErrors& errors) {
  Column column = Column::Allocate(leaf.type, count);
  for (uint32_t row = 0; row < count; ++row) {
    const char* value = stored.data() + row * leaf.layout.width;
    const auto nanoseconds = LoadUnaligned<int64_t>(value);
    const int64_t days = LoadUnaligned<int32_t>(value + sizeof(nanoseconds)) - kJulianDayOf1970;
    int64_t& result = column.data<int64_t>()[row];
    if (!leaf.type.is(TypeKind::kTimestampNs)) {
      if (nanoseconds % 1000 != 0) throw NanosecondsFound();
      // Spark's sum wraps around for the latest times, and wrapping again gives them back.
      result = static_cast<int64_t>(static_cast<uint64_t>(days) * kMicrosecondsPerDay + nanoseconds / 1000);
    } else if (__builtin_add_overflow(Int128{days} * kMicrosecondsPerDay * 1000, nanoseconds, &result)) {
      column.SetNull(row);
      errors.push_back({row, "other values of this column need nanoseconds, which reach only the years 1678 to 2261"});
    }
  }
  return column;
}

Column FromFixed(const Leaf& leaf, const Buffer& stored, size_t count, RowErrors& errors) {
  if (leaf.physical == Physical::kInt96) return FromInt96(leaf, stored, count, errors);
  return Widen(stored, count, leaf.layout, leaf.type, errors);
}

// Big-endian integers of any length, to all of one length.
Buffer SignExtended(const Column& texts, size_t width) {
  Buffer stored(texts.size * width);
  for (size_t row = 0; row < texts.size; ++row) {
    const std::string_view digits = texts.data<Text>()[row].view();
    if (digits.size() > width) Damaged("a decimal is too long");
    char* out = stored.data() + row * width;
    out = std::fill_n(out, width - digits.size(), !digits.empty() && digits[0] < 0 ? '\xFF' : '\0');
    std::ranges::copy(digits, out);
  }
  return stored;
}

// `texts` holds the stored bytes of each value, which all lie within `region`.
Column FromTexts(const Leaf& leaf, Column texts, std::string_view region, RowErrors& errors) {
  if (leaf.layout.form == Form::kBigEndian) {
    return Widen(SignExtended(texts, kWideDecimalBytes), texts.size, {Form::kBigEndian, kWideDecimalBytes}, leaf.type,
                 errors);
  }
  texts.type = leaf.type;
  if (leaf.type.is(TypeKind::kText) || leaf.type.is(TypeKind::kJson)) CheckUtf8(texts, region, errors);
  return texts;
}

// What every decoder starts from.
class PageDecoder : public ValueDecoder {
 public:
  PageDecoder(const Leaf& leaf, const Buffer& page, std::string_view bytes) : leaf_(leaf), page_(page), bytes_(bytes) {}

 protected:
  Column TextsInPage(size_t count) const {
    Column texts = Column::Allocate(TypeKind::kBytes, count);
    texts.owners = {page_};
    return texts;
  }

  const Leaf& leaf_;
  Buffer page_;
  ByteReader bytes_;
};

class PlainFixedDecoder : public PageDecoder {
 public:
  using PageDecoder::PageDecoder;

  Column Read(size_t count, RowErrors& errors) override {
    const std::string_view stored = bytes_.Take(count * leaf_.layout.width);
    return FromFixed(leaf_, page_.Slice(static_cast<size_t>(stored.data() - page_.data()), stored.size()), count,
                     errors);
  }
};

class PlainBytesDecoder : public PageDecoder {
 public:
  using PageDecoder::PageDecoder;

  Column Read(size_t count, RowErrors& errors) override {
    if (count > bytes_.rest().size() / sizeof(uint32_t)) Damaged("a page ends too early");
    Column texts = TextsInPage(count);
    ByteReader bytes = bytes_;
    for (Text& text : std::span(texts.data<Text>(), count)) {
      const std::string_view value = bytes.Take(bytes.TakeValue<uint32_t>());
      text = Text::FromPadded(value.data(), value.size());
    }
    return FromTexts(leaf_, std::move(texts), bytes_.Take(bytes_.rest().size() - bytes.rest().size()), errors);
  }
};

class PlainBoolDecoder : public PageDecoder {
 public:
  using PageDecoder::PageDecoder;

  Column Read(size_t count, RowErrors& /*errors*/) override {
    if (done_ + count > bytes_.rest().size() * 8) Damaged("a page ends too early");
    Column column = Column::Allocate(leaf_.type, count);
    Unpack(bytes_.rest().data(), done_, 1, std::span(column.data<uint8_t>(), count));
    done_ += count;
    return column;
  }

 private:
  size_t done_ = 0;
};

class HybridBoolDecoder : public PageDecoder {
 public:
  using PageDecoder::PageDecoder;

  Column Read(size_t count, RowErrors& /*errors*/) override {
    Column column = Column::Allocate(leaf_.type, count);
    const std::span values(column.data<uint8_t>(), count);
    runs_.Read(values);
    for (uint8_t& value : values) value &= 1;
    return column;
  }

 private:
  HybridDecoder runs_{bytes_.Take(bytes_.TakeValue<uint32_t>()), 1};
};

class DictionaryDecoder : public PageDecoder {
 public:
  DictionaryDecoder(const Leaf& leaf, const Buffer& page, std::string_view bytes, const DictionaryPage& dictionary)
      : PageDecoder(leaf, page, bytes), dictionary_(dictionary) {}

  Column Read(size_t count, RowErrors& errors) override {
    const Buffer memory(count * sizeof(uint32_t));
    const std::span indices(memory.data<uint32_t>(), count);
    runs_.Read(indices);
    // An index past the last sets the sign bit, either its own or that of the difference.
    const auto last = static_cast<uint32_t>(dictionary_.entries.size - 1);
    uint32_t signs = 0;
    for (const uint32_t index : indices) signs |= index | (last - index);
    if (static_cast<int32_t>(signs) < 0) Damaged("a value is not in the dictionary");
    Column column = dictionary_.entries.Take(indices);
    for (uint32_t row = 0; column.validity && row < count; ++row) {
      if (column.IsNull(row)) errors.push_back({row, dictionary_.fault});
    }
    return column;
  }

 private:
  const DictionaryPage& dictionary_;
  int width_ = bytes_.TakeValue<uint8_t>();
  HybridDecoder runs_{bytes_.rest(), width_};
};

class DeltaIntegerDecoder : public PageDecoder {
 public:
  using PageDecoder::PageDecoder;

  Column Read(size_t count, RowErrors& errors) override {
    const Buffer stored(count * sizeof(uint64_t));
    deltas_.Read({stored.data<uint64_t>(), count});
    if (leaf_.physical == Physical::kInt64) return FromFixed(leaf_, stored, count, errors);
    const Buffer halves(count * sizeof(uint32_t));
    std::copy_n(stored.data<uint64_t>(), count, halves.data<uint32_t>());
    return FromFixed(leaf_, halves, count, errors);
  }

 private:
  DeltaDecoder deltas_{bytes_.rest()};
};

// Lengths as deltas, and then all the bytes.
class LengthsAndBytes {
 public:
  explicit LengthsAndBytes(std::string_view bytes) : lengths_(bytes), bytes_(lengths_.Rest()) {}

  // Returns the region in which the texts lie.
  std::string_view Read(std::span<Text> texts) {
    const Buffer lengths(texts.size() * sizeof(uint64_t));
    lengths_.Read({lengths.data<uint64_t>(), texts.size()});
    ByteReader bytes = bytes_;
    for (size_t i = 0; i < texts.size(); ++i) {
      const std::string_view value = bytes.Take(static_cast<uint32_t>(lengths.data<uint64_t>()[i]));
      texts[i] = Text::FromPadded(value.data(), value.size());
    }
    return bytes_.Take(bytes_.rest().size() - bytes.rest().size());
  }

 private:
  DeltaDecoder lengths_;
  ByteReader bytes_;
};

class DeltaLengthDecoder : public PageDecoder {
 public:
  using PageDecoder::PageDecoder;

  Column Read(size_t count, RowErrors& errors) override {
    Column texts = TextsInPage(count);
    const std::string_view region = values_.Read({texts.data<Text>(), count});
    return FromTexts(leaf_, std::move(texts), region, errors);
  }

 private:
  LengthsAndBytes values_{bytes_.rest()};
};

// Each value is a prefix of the one before, and a suffix.
class DeltaBytesDecoder : public PageDecoder {
 public:
  using PageDecoder::PageDecoder;

  Column Read(size_t count, RowErrors& errors) override {
    std::vector<uint64_t> prefixes(count);
    prefixes_.Read(prefixes);
    Column texts = Column::Allocate(TypeKind::kBytes, count);
    const std::span values(texts.data<Text>(), count);
    suffixes_.Read(values);
    const Buffer joined(CheckedTotalSize(prefixes, values));
    char* next = joined.data();
    std::string_view previous = last_;
    for (size_t i = 0; i < count; ++i) {
      char* end =
          std::ranges::copy(values[i].view(), std::copy_n(previous.data(), static_cast<uint32_t>(prefixes[i]), next))
              .out;
      previous = {next, end};
      values[i] = Text(previous);
      next = end;
    }
    last_ = std::string(previous);
    if (leaf_.physical == Physical::kFixedBytes) return FromFixed(leaf_, joined, count, errors);
    texts.owners = {joined};
    return FromTexts(leaf_, std::move(texts), {joined.data(), joined.size()}, errors);
  }

 private:
  size_t CheckedTotalSize(std::span<const uint64_t> prefixes, std::span<const Text> suffixes) const {
    size_t total = 0;
    size_t size = last_.size();
    for (size_t i = 0; i < prefixes.size(); ++i) {
      const auto prefix = static_cast<uint32_t>(prefixes[i]);
      if (prefix > size) Damaged("a value shares more bytes than the one before it has");
      size = size_t{prefix} + suffixes[i].size();
      if (leaf_.physical == Physical::kFixedBytes && size != leaf_.layout.width)
        Damaged("a value has the wrong length");
      total += size;
    }
    return total;
  }

  DeltaDecoder prefixes_{bytes_.rest()};
  LengthsAndBytes suffixes_{prefixes_.Rest()};
  std::string last_;
};

// All first bytes, then all second bytes, and so on.
class StreamSplitDecoder : public PageDecoder {
 public:
  using PageDecoder::PageDecoder;

  Column Read(size_t count, RowErrors& errors) override {
    const size_t width = leaf_.layout.width;
    const size_t stream_size = bytes_.rest().size() / width;
    if (done_ + count > stream_size) Damaged("a page ends too early");
    const Buffer stored(count * width);
    for (size_t byte = 0; byte < width; ++byte) {
      const char* stream = bytes_.rest().data() + byte * stream_size + done_;
      char* out = stored.data() + byte;
      for (size_t row = 0; row < count; ++row) out[row * width] = stream[row];
    }
    done_ += count;
    return FromFixed(leaf_, stored, count, errors);
  }

 private:
  size_t done_ = 0;
};

// A column of the type NULL has no values, and a page of NULLs may lack even the header of its encoding.
class NoValuesDecoder : public PageDecoder {
 public:
  using PageDecoder::PageDecoder;

  Column Read(size_t count, RowErrors& /*errors*/) override { return Column::Nulls(leaf_.type, count); }
};

}  // namespace

std::unique_ptr<ValueDecoder> MakeValueDecoder(const Leaf& leaf, Encoding encoding, const Buffer& page,
                                               std::string_view bytes, size_t count,
                                               const std::optional<DictionaryPage>& dictionary) {
  const Physical physical = leaf.physical;
  const bool is_bool = physical == Physical::kBool;
  const bool is_bytes = physical == Physical::kBytes;
  if (count == 0 || leaf.type.is(TypeKind::kNull)) return std::make_unique<NoValuesDecoder>(leaf, page, bytes);
  if (encoding == Encoding::kDictionary || encoding == Encoding::kPlainDictionary) {
    if (!dictionary) Damaged("a dictionary is missing");
    return std::make_unique<DictionaryDecoder>(leaf, page, bytes, *dictionary);
  }
  if (encoding == Encoding::kPlain) {
    if (is_bool) return std::make_unique<PlainBoolDecoder>(leaf, page, bytes);
    if (is_bytes) return std::make_unique<PlainBytesDecoder>(leaf, page, bytes);
    return std::make_unique<PlainFixedDecoder>(leaf, page, bytes);
  }
  if (encoding == Encoding::kRle && is_bool) return std::make_unique<HybridBoolDecoder>(leaf, page, bytes);
  if (encoding == Encoding::kDelta && (physical == Physical::kInt32 || physical == Physical::kInt64)) {
    return std::make_unique<DeltaIntegerDecoder>(leaf, page, bytes);
  }
  if (encoding == Encoding::kDeltaLength && is_bytes) return std::make_unique<DeltaLengthDecoder>(leaf, page, bytes);
  if (encoding == Encoding::kDeltaBytes && (is_bytes || physical == Physical::kFixedBytes)) {
    return std::make_unique<DeltaBytesDecoder>(leaf, page, bytes);
  }
  if (encoding == Encoding::kByteStreamSplit && !is_bool && !is_bytes) {
    return std::make_unique<StreamSplitDecoder>(leaf, page, bytes);
  }
  Throw(ErrorKind::kFailed, "a page has the encoding {}, which cannot be read for its type",
        static_cast<int>(encoding));
}

DictionaryPage ReadDictionary(const Leaf& leaf, const Buffer& page, size_t count) {
  RowErrors errors;
  const auto decoder = MakeValueDecoder(leaf, Encoding::kPlain, page, {page.data(), page.size()}, count, std::nullopt);
  Column entries = decoder->Read(count, errors);
  return {std::move(entries), errors.empty() ? "" : errors.front().reason};
}

std::optional<Column> ReadBound(const Leaf& leaf, std::string_view bound) {
  const bool is_bytes = leaf.physical == Physical::kBytes;
  const size_t width = leaf.physical == Physical::kBool ? 1 : leaf.layout.width;
  if (leaf.physical == Physical::kInt96 || (!is_bytes && bound.size() != width)) return std::nullopt;
  const Buffer page(bound.size() + (is_bytes ? sizeof(uint32_t) : 0));
  StoreUnaligned(page.data(), static_cast<uint32_t>(bound.size()));
  std::ranges::copy(bound, page.data() + page.size() - bound.size());
  Column value = ReadDictionary(leaf, page, 1).entries;
  if (value.IsNull(0)) return std::nullopt;
  return value;
}

}  // namespace sluice::parquet_io
