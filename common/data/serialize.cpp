// The format is a row of sections, each padded to 16 bytes: a header, a flag for each column that has NULLs, and for
// each column its validity, if any, and its values. Texts are their sizes and then their bytes; lists are their sizes
// and then their elements, laid out like a batch, as are a struct's fields.
#include "common/data/serialize.h"

#include <limits>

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

// Runs twice: without a destination to find the size, and then to fill it.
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
      default:
        return Copy(column.values.data(), column.size * column.type.width());
    }
  }

  void WriteTexts(const Column& column) {
    auto* sizes = reinterpret_cast<uint32_t*>(Section(column.size * sizeof(uint32_t)));
    char* bytes = Section(TextBytes(column));
    if (start_ == nullptr) return;
    for (const Text& text : std::span(column.data<Text>(), column.size)) {
      *sizes++ = text.size();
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
    if (auto* sizes = reinterpret_cast<uint32_t*>(Section(column.size * sizeof(uint32_t)))) {
      for (size_t row = 0; row < column.size; ++row) sizes[row] = column.data<ListEntry>()[row].size;
    }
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
    } else {
      column.values = Section(rows * type.width());
    }
    return column;
  }

  // The sizes of a column's texts or lists, and their sum.
  std::pair<const uint32_t*, size_t> ReadSizes(size_t rows) {
    const uint32_t* sizes = Section(rows * sizeof(uint32_t)).data<uint32_t>();
    size_t total = 0;
    for (size_t row = 0; row < rows; ++row) total += sizes[row];
    return {sizes, total};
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
};

}  // namespace

Buffer SerializeBatch(const Batch& batch) {
  BatchWriter measurer(nullptr);
  measurer.Write(batch.columns, batch.rows);
  Buffer bytes(measurer.size());
  BatchWriter(bytes.data()).Write(batch.columns, batch.rows);
  return bytes;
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
