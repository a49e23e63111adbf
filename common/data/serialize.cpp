// The format is a row of sections, each padded to 16 bytes: a header, a flag for each column that has NULLs, and for
// each column its validity, if any, and its values. Texts are their sizes and then their bytes; lists are their sizes
// and then their elements, laid out like a batch, as are a struct's fields. Integers and sizes are
// differences from the first, in the fewest of 1, 2, 4 or 8 bytes.
#include "common/data/serialize.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "common/base/error.h"

namespace sluice {
namespace {

constexpr uint32_t kVersion = 1;
constexpr size_t kAlignment = 16;

struct Header {
  uint32_t version;
  uint32_t columns;
  uint64_t rows;
};

struct IntegersHeader {
  uint64_t first;
  uint64_t width;
};

// With a signed integer of that many bytes, or of the next size that there is.
template <typename Visit>
void VisitWidth(size_t width, Visit visit) {
  if (width <= 2) return width <= 1 ? visit(int8_t{}) : visit(int16_t{});
  return width <= 4 ? visit(int32_t{}) : visit(int64_t{});
}

// The bytes that the differences from the first value need. They wrap around, and so need no more than the values.
template <typename Word>
size_t WidthOfDifferences(std::span<const Word> values) {
  Word changes = 0;  // Where a bit differs from the one below it. Above the highest, all repeat the sign.
  for (const Word value : values) {
    const Word difference = value - values[0];
    changes |= difference ^ (difference << 1);
  }
  return std::bit_ceil((static_cast<size_t>(std::bit_width(changes)) + 7) / 8);
}

size_t Padded(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

size_t TextBytes(const Column& column) {
  size_t total = 0;
  for (const Text& text : std::span(column.data<Text>(), column.size)) total += text.size();
  return total;
}

// The elements that the lists refer to, in their order.
Column ElementsOf(const Column& lists) {
  std::vector<uint32_t> rows;
  for (const ListEntry& list : std::span(lists.data<ListEntry>(), lists.size)) {
    for (uint32_t i = 0; i < list.size; ++i) rows.push_back(list.offset + i);
  }
  return lists.children[0].Take(rows);
}

// Runs twice: without a destination to find the most that it can take, and then to fill it.
class BatchWriter {
 public:
  explicit BatchWriter(char* start) : start_(start) {}

  size_t size() const { return size_; }

  void Write(std::span<const Column> columns, size_t rows) {
    const Header header{kVersion, static_cast<uint32_t>(columns.size()), rows};
    Copy(&header, sizeof(header));
    if (char* flags = Section(columns.size())) {
      for (const Column& column : columns) *flags++ = column.validity ? 1 : 0;
    }
    for (const Column& column : columns) WriteColumn(column);
  }

 private:
  char* Section(size_t size) {
    const size_t offset = size_;
    size_ += Padded(size);
    if (start_ == nullptr) return nullptr;
    std::memset(start_ + offset + size, 0, Padded(size) - size);
    return start_ + offset;
  }

  void Copy(const void* data, size_t size) {
    if (char* to = Section(size); to != nullptr && size > 0) std::memcpy(to, data, size);
  }

  void WriteColumn(const Column& column) {
    if (column.validity) Copy(column.valid(), column.size);
    switch (column.type.storage()) {
      case Storage::kText:
        return WriteTexts(column);
      case Storage::kList:
        return WriteLists(column);
      case Storage::kStruct:
        return Write(column.children, column.size);
      case Storage::kInt32:
        return WriteIntegers<uint32_t>({column.data<uint32_t>(), column.size});
      case Storage::kInt64:
        return WriteIntegers<uint64_t>({column.data<uint64_t>(), column.size});
      default:
        return Copy(column.values.data(), column.size * column.type.width());
    }
  }

  template <typename Word>
  void WriteIntegers(std::span<const Word> values) {
    const bool narrows = start_ != nullptr && !values.empty();
    const IntegersHeader header{narrows ? values[0] : 0, narrows ? WidthOfDifferences(values) : sizeof(Word)};
    Copy(&header, sizeof(header));
    if (header.width == sizeof(Word)) return Copy(values.data(), values.size_bytes());
    VisitWidth(header.width, [&, first = values[0]]<typename Narrow>(Narrow) {
      auto* out = reinterpret_cast<Narrow*>(Section(values.size() * sizeof(Narrow)));
      std::ranges::transform(values, out, [first](Word value) { return static_cast<Narrow>(value - first); });
    });
  }

  template <typename Value, typename GetSize>
  void WriteSizes(const Column& column, GetSize size_of) {
    const Buffer sizes(column.size * sizeof(uint32_t));
    if (start_ != nullptr)
      std::transform(column.data<Value>(), column.data<Value>() + column.size, sizes.data<uint32_t>(), size_of);
    WriteIntegers<uint32_t>({sizes.data<uint32_t>(), column.size});
  }

  void WriteTexts(const Column& column) {
    WriteSizes<Text>(column, [](const Text& text) { return text.size(); });
    char* bytes = Section(TextBytes(column));
    if (start_ == nullptr) return;
    for (const Text& text : std::span(column.data<Text>(), column.size)) {
      // A copy of fixed size is faster. Its excess is zeros, which land on what is written later or on padding.
      if (text.is_inline()) {
        std::memcpy(bytes, text.data(), Text::kInlineBytes);
      } else {
        std::memcpy(bytes, text.data(), text.size());
      }
      bytes += text.size();
    }
  }

  void WriteLists(const Column& column) {
    WriteSizes<ListEntry>(column, [](ListEntry list) { return list.size; });
    const Column elements = ElementsOf(column);
    Write({&elements, 1}, elements.size);
  }

  char* start_;
  size_t size_ = 0;
};

void Expect(bool condition) {
  if (!condition) Throw(ErrorKind::kTransient, "stored rows are damaged, or come from another version of sluice");
}

class BatchParser {
 public:
  explicit BatchParser(const Buffer& bytes) : bytes_(bytes) {}

  bool at_end() const { return offset_ == bytes_.size(); }

  Batch Read(std::span<const Type> types) {
    const Header header = *Section(sizeof(Header)).data<Header>();
    Expect(header.version == kVersion && header.columns == types.size());
    Expect(header.rows <= std::numeric_limits<uint32_t>::max());
    const Buffer flags = Section(types.size());
    Batch batch{.rows = header.rows};
    for (size_t i = 0; i < types.size(); ++i) {
      batch.columns.push_back(ReadColumn(types[i], header.rows, flags.data()[i] != 0));
    }
    return batch;
  }

 private:
  Buffer Section(size_t size) {
    Expect(size <= bytes_.size() && Padded(size) <= bytes_.size() - offset_);
    offset_ += Padded(size);
    return bytes_.Slice(offset_ - Padded(size), size);
  }

  Column ReadColumn(const Type& type, size_t rows, bool has_nulls) {
    Column column{.type = type, .size = rows};
    if (has_nulls) {
      column.validity = Section(rows);
      uint8_t bits = 0;
      for (const uint8_t flag : std::span(column.valid(), rows)) bits |= flag;
      Expect(bits <= 1);
    }
    if (type.storage() == Storage::kText) {
      ReadTexts(column);
    } else if (type.is(TypeKind::kList)) {
      ReadLists(column);
    } else if (type.is(TypeKind::kStruct)) {
      ReadChildren(column, rows);
    } else if (type.storage() == Storage::kInt32) {
      column.values = ReadIntegers<uint32_t>(rows);
    } else if (type.storage() == Storage::kInt64) {
      column.values = ReadIntegers<uint64_t>(rows);
    } else {
      column.values = Section(rows * type.width());
    }
    return column;
  }

  template <typename Word>
  Buffer ReadIntegers(size_t rows) {
    const IntegersHeader header = *Section(sizeof(IntegersHeader)).data<IntegersHeader>();
    Expect(std::has_single_bit(header.width) && header.width <= sizeof(Word));
    Buffer stored = Section(rows * header.width);
    if (header.width == sizeof(Word)) return stored;
    Buffer values(rows * sizeof(Word));
    VisitWidth(header.width, [&, first = static_cast<Word>(header.first)]<typename Narrow>(Narrow) {
      std::transform(stored.data<Narrow>(), stored.data<Narrow>() + rows, values.data<Word>(),
                     [first](Narrow difference) { return first + static_cast<Word>(difference); });
    });
    return values;
  }

  // The sizes of a column's texts or lists, and their sum.
  std::pair<const uint32_t*, size_t> ReadSizes(size_t rows) {
    sizes_ = ReadIntegers<uint32_t>(rows);
    const uint32_t* sizes = sizes_.data<uint32_t>();
    return {sizes, std::accumulate(sizes, sizes + rows, size_t{0})};
  }

  void ReadTexts(Column& column) {
    const size_t rows = column.size;
    const auto [sizes, total] = ReadSizes(rows);
    const char* next = column.owners.emplace_back(Section(total)).data();
    column.values = Buffer(rows * sizeof(Text));
    Text* texts = column.data<Text>();
    for (size_t row = 0; row < rows; next += sizes[row++]) texts[row] = Text::FromPadded(next, sizes[row]);
  }

  void ReadLists(Column& column) {
    const auto [sizes, total] = ReadSizes(column.size);
    column.values = Buffer(column.size * sizeof(ListEntry));
    uint32_t offset = 0;
    for (size_t row = 0; row < column.size; offset += sizes[row++])
      column.data<ListEntry>()[row] = {offset, sizes[row]};
    ReadChildren(column, total);
  }

  void ReadChildren(Column& column, size_t rows) {
    std::vector<Type> types;
    for (const Field& field : column.type.fields()) types.push_back(field.type);
    Batch children = Read(types);
    Expect(children.rows == rows);
    column.children = std::move(children.columns);
  }

  const Buffer& bytes_;
  size_t offset_ = 0;
  Buffer sizes_;  // The last that were read.
};

}  // namespace

Buffer SerializeBatch(const Batch& batch) {
  BatchWriter measurer(nullptr);
  measurer.Write(batch.columns, batch.rows);
  const Buffer bytes(measurer.size());
  BatchWriter writer(bytes.data());
  writer.Write(batch.columns, batch.rows);
  return bytes.Slice(0, writer.size());
}

Batch DeserializeBatch(const Buffer& bytes, std::span<const Type> types) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % kAlignment != 0) {
    return DeserializeBatch(std::string_view(bytes.data(), bytes.size()), types);
  }
  BatchParser parser(bytes);
  Batch batch = parser.Read(types);
  Expect(parser.at_end());
  return batch;
}

Batch DeserializeBatch(std::string_view bytes, std::span<const Type> types) {
  const Buffer copy(bytes.size());
  bytes.copy(copy.data(), bytes.size());
  return DeserializeBatch(copy, types);
}

}  // namespace sluice
