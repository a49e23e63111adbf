#include "common/connector/arrow/arrow_arrays.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/data.h>
#include <arrow/array/util.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/binary_view_util.h>

#include <algorithm>
#include <limits>

#include "common/base/error.h"
#include "common/connector/arrow/arrow_types.h"
#include "common/data/column_builder.h"

namespace sluice {
namespace {

using Array = std::shared_ptr<arrow::ArrayData>;
using ArrowType = std::shared_ptr<arrow::DataType>;
using Id = arrow::Type;
using View = arrow::BinaryViewType::c_type;

bool HasLargeOffsets(Id::type id) {
  return id == Id::LARGE_STRING || id == Id::LARGE_BINARY || id == Id::LARGE_LIST || id == Id::LARGE_LIST_VIEW;
}

// Unions and run-end encoded arrays. Each opaque value is then a record batch of one row, in the IPC format.
bool IsSerialized(const ArrowType& storage, const Type& ours) {
  return ours.is(TypeKind::kOpaque) && !arrow::is_fixed_width(storage->id());
}

std::shared_ptr<arrow::Schema> SchemaOfValue(const ArrowType& type) { return arrow::schema({arrow::field("", type)}); }

Buffer BytesOfBits(const arrow::ArrayData& array, size_t buffer) {
  Buffer bytes(static_cast<size_t>(array.length));
  const uint8_t* bits = array.GetValues<uint8_t>(static_cast<int>(buffer), 0);
  uint8_t* out = bytes.data<uint8_t>();
  for (int64_t bit = array.offset, end = bit + array.length; bit < end; ++bit) *out++ = bits[bit / 8] >> bit % 8 & 1;
  return bytes;
}

Buffer CopyOf(const uint8_t* bytes, size_t size) {
  Buffer copy(size);
  std::copy_n(bytes, size, copy.data<uint8_t>());
  return copy;
}

// Makes a column NULL wherever `valid` is 0, and so also the fields of a struct.
void Mask(Column& column, const Buffer& valid) {
  if (!valid) return;
  const Buffer both = CopyOf(valid.data<uint8_t>(), column.size);
  for (size_t row = 0; column.validity && row < column.size; ++row) both.data<uint8_t>()[row] &= column.valid()[row];
  column.validity = both;
  if (!column.type.is(TypeKind::kStruct)) return;
  for (Column& child : column.children) Mask(child, both);
}

int64_t OffsetAt(const arrow::ArrayData& array, int buffer, size_t row) {
  return HasLargeOffsets(StorageOf(array.type)->id()) ? array.GetValues<int64_t>(buffer)[row]
                                                      : array.GetValues<int32_t>(buffer)[row];
}

Column FromNested(const Array& array, const Type& type) {
  RowErrors errors;
  Column column = FromArrowArray(array, type, errors);
  if (!errors.empty()) throw Error(ErrorKind::kFailed, errors.front().reason);
  return column;
}

Column FromFixedWidth(const arrow::ArrayData& array, const ArrowType& arrow_type, const Type& type, RowErrors& errors) {
  const FixedLayout layout = LayoutOf(arrow_type, type);
  const auto size = static_cast<size_t>(array.length);
  const uint8_t* stored = array.GetValues<uint8_t>(1, array.offset * static_cast<int64_t>(layout.width));
  return Widen(CopyOf(stored, size * layout.width), size, layout, type, errors);
}

template <typename Offset>
Column FromOffsets(const arrow::ArrayData& array, const Type& type) {
  Column column = Column::Allocate(type, static_cast<size_t>(array.length));
  const Offset* offsets = array.GetValues<Offset>(1);
  const Buffer bytes =
      CopyOf(array.GetValues<uint8_t>(2, offsets[0]), static_cast<size_t>(offsets[column.size] - offsets[0]));
  if (bytes.size() > std::numeric_limits<uint32_t>::max())
    Throw(ErrorKind::kFailed, "{} rows hold more than 4 GB", column.size);
  Text* texts = column.data<Text>();
  for (size_t row = 0; row < column.size; ++row) {
    texts[row] = Text::FromPadded(bytes.data() + (offsets[row] - offsets[0]),
                                  static_cast<size_t>(offsets[row + 1] - offsets[row]));
  }
  column.owners = {bytes};
  return column;
}

// The view under a NULL has not been validated.
Column FromViews(const arrow::ArrayData& array, const Type& type) {
  ColumnBuilder builder(type);
  builder.Reserve(static_cast<size_t>(array.length));
  for (int64_t row = 0; row < array.length; ++row) {
    builder.AppendText(
        array.IsNull(row) ? "" : arrow::util::FromBinaryView(array.GetValues<View>(1)[row], array.buffers.data() + 2));
  }
  return builder.Finish();
}

Column FromSerialized(const Array& array, const Type& type) {
  ColumnBuilder builder(type);
  for (int64_t row = 0; row < array->length; ++row) {
    const auto batch = arrow::RecordBatch::Make(SchemaOfValue(array->type), 1, std::vector{array->Slice(row, 1)});
    builder.AppendText(
        Require(arrow::ipc::SerializeRecordBatch(*batch, arrow::ipc::IpcWriteOptions::Defaults()))->ToString());
  }
  return builder.Finish();
}

// The first element of a list, and its size.
std::pair<int64_t, int64_t> ElementsOf(const arrow::ArrayData& array, size_t row) {
  const ArrowType& type = StorageOf(array.type);
  if (type->id() == Id::FIXED_SIZE_LIST) {
    const int64_t size = static_cast<const arrow::FixedSizeListType&>(*type).list_size();
    return {(array.offset + static_cast<int64_t>(row)) * size, size};
  }
  const int64_t first = OffsetAt(array, 1, row);
  return {first, arrow::is_list_view(type->id()) ? OffsetAt(array, 2, row) : OffsetAt(array, 1, row + 1) - first};
}

Column FromList(const arrow::ArrayData& array, const Type& type) {
  Column column = Column::Allocate(type, static_cast<size_t>(array.length));
  int64_t begin = array.child_data[0]->length;
  int64_t end = 0;
  for (size_t row = 0; row < column.size; ++row) {
    const auto [first, size] = ElementsOf(array, row);
    begin = std::min(begin, first);
    end = std::max(end, first + size);
  }
  if (end - begin > std::numeric_limits<uint32_t>::max())
    Throw(ErrorKind::kFailed, "{} lists hold more than 4 billion elements", column.size);
  for (size_t row = 0; row < column.size; ++row) {
    const auto [first, size] = ElementsOf(array, row);
    column.data<ListEntry>()[row] = {static_cast<uint32_t>(first - begin), static_cast<uint32_t>(size)};
  }
  column.children = {FromNested(array.child_data[0]->Slice(begin, end - begin), type.element())};
  return column;
}

Column FromStruct(const arrow::ArrayData& array, const Type& type) {
  Column column{.type = type, .size = static_cast<size_t>(array.length)};
  for (size_t i = 0; i < array.child_data.size(); ++i) {
    column.children.push_back(
        FromNested(array.child_data[i]->Slice(array.offset, array.length), type.fields()[i].type));
  }
  return column;
}

Column FromDictionary(const arrow::ArrayData& array, const Type& type) {
  const auto size = static_cast<size_t>(array.length);
  if (array.GetNullCount() == array.length) return Column::Nulls(type, size);
  RowErrors under_nulls;
  const ArrowType& index_type = static_cast<const arrow::DictionaryType&>(*StorageOf(array.type)).index_type();
  const Column indices = FromFixedWidth(array, index_type, TypeKind::kBigint, under_nulls);
  std::vector<uint32_t> rows(size);
  for (size_t row = 0; row < size; ++row) {
    rows[row] = array.IsNull(static_cast<int64_t>(row)) ? 0 : static_cast<uint32_t>(indices.data<int64_t>()[row]);
  }
  if (array.dictionary->length <= array.length) return FromNested(array.dictionary, type).Take(rows);
  // Converting all of a large dictionary for every block would take far longer.
  ColumnBuilder builder(type);
  for (const uint32_t row : rows) builder.AppendAll(FromNested(array.dictionary->Slice(row, 1), type));
  return builder.Finish();
}

Column FromValues(const Array& array, const Type& type, RowErrors& errors) {
  const ArrowType& storage = StorageOf(array->type);
  const Id::type id = storage->id();
  if (id == Id::DICTIONARY) return FromDictionary(*array, type);
  if (id == Id::BOOL) return {type, static_cast<size_t>(array->length), BytesOfBits(*array, 1)};
  if (IsSerialized(storage, type)) return FromSerialized(array, type);
  if (type.is(TypeKind::kStruct)) return FromStruct(*array, type);
  if (type.is(TypeKind::kList)) return FromList(*array, type);
  if (arrow::is_fixed_width(id)) return FromFixedWidth(*array, array->type, type, errors);
  if (arrow::is_binary_view_like(id)) return FromViews(*array, type);
  return HasLargeOffsets(id) ? FromOffsets<int64_t>(*array, type) : FromOffsets<int32_t>(*array, type);
}

// Keeps one of our buffers alive for Arrow.
class SharedBuffer : public arrow::Buffer {
 public:
  explicit SharedBuffer(sluice::Buffer memory)
      : arrow::Buffer(memory.data<uint8_t>(), static_cast<int64_t>(memory.size())), memory_(std::move(memory)) {}

 private:
  sluice::Buffer memory_;
};

std::shared_ptr<arrow::Buffer> Shared(Buffer memory) { return std::make_shared<SharedBuffer>(std::move(memory)); }

// A bit is set where `bytes` and, if given, `valid` are 1.
std::shared_ptr<arrow::Buffer> BitsOfBytes(const uint8_t* bytes, const uint8_t* valid, size_t size) {
  const Buffer bits = Buffer::Filled((size + 7) / 8, 0);
  uint8_t* out = bits.data<uint8_t>();
  for (size_t row = 0; row < size; ++row) out[row / 8] |= (bytes[row] & (valid != nullptr ? valid[row] : 1)) << row % 8;
  return Shared(bits);
}

std::shared_ptr<arrow::Buffer> ToOffsets(const std::vector<int64_t>& offsets, Id::type id) {
  if (HasLargeOffsets(id)) return arrow::Buffer::FromVector(offsets);
  if (offsets.back() > std::numeric_limits<int32_t>::max())
    Throw(ErrorKind::kFailed, "an Arrow array cannot hold more than 2 GB");
  return arrow::Buffer::FromVector(std::vector<int32_t>(offsets.begin(), offsets.end()));
}

void AddTexts(const Column& column, Id::type id, arrow::ArrayData& array) {
  const Text* texts = column.data<Text>();
  std::vector<int64_t> offsets(column.size + 1);
  for (size_t row = 0; row < column.size; ++row)
    offsets[row + 1] = offsets[row] + (column.IsNull(row) ? 0 : texts[row].size());
  const Buffer bytes(static_cast<size_t>(offsets.back()));
  for (size_t row = 0; row < column.size; ++row) {
    if (!column.IsNull(row)) CopyText(texts[row], bytes.data() + offsets[row]);
  }
  array.buffers.push_back(ToOffsets(offsets, id));
  if (arrow::is_binary_view_like(id)) {
    std::vector<View> views(column.size);
    for (size_t row = 0; row < column.size; ++row) {
      const auto offset = static_cast<int32_t>(offsets[row]);
      views[row] =
          arrow::util::ToBinaryView(bytes.data() + offset, static_cast<int32_t>(offsets[row + 1] - offset), 0, offset);
    }
    array.buffers.back() = arrow::Buffer::FromVector(std::move(views));
  }
  array.buffers.push_back(Shared(bytes));
}

void AddFixedSizeLists(const Column& column, const arrow::FixedSizeListType& type, arrow::ArrayData& array) {
  const auto size = static_cast<uint32_t>(type.list_size());
  ColumnBuilder elements(column.type.element());
  for (size_t row = 0; row < column.size; ++row) {
    const ListEntry entry = column.data<ListEntry>()[row];
    if (!column.IsNull(row) && entry.size != size)
      Throw(ErrorKind::kFailed, "a list has {} elements where its type has {}", entry.size, size);
    elements.AppendAll(column.IsNull(row) ? Column::Nulls(elements.type(), size)
                                          : column.children[0].Slice(entry.offset, size));
  }
  array.child_data = {ToArrowArray(elements.Finish(), type.value_type())};
}

void AddLists(const Column& column, const ArrowType& type, arrow::ArrayData& array) {
  std::vector<int64_t> offsets(column.size + 1);
  std::vector<int64_t> sizes(column.size + 1);
  std::vector<uint32_t> elements;
  for (size_t row = 0; row < column.size; ++row) {
    const ListEntry entry = column.IsNull(row) ? ListEntry{} : column.data<ListEntry>()[row];
    for (uint32_t i = 0; i < entry.size; ++i) elements.push_back(entry.offset + i);
    sizes[row] = entry.size;
    offsets[row + 1] = offsets[row] + entry.size;
  }
  array.buffers.push_back(ToOffsets(offsets, type->id()));
  if (arrow::is_list_view(type->id())) array.buffers.push_back(ToOffsets(sizes, type->id()));
  array.child_data = {ToArrowArray(column.children[0].Take(elements), type->field(0)->type())};
}

Array ToDeserialized(const Column& column, const ArrowType& type) {
  arrow::ArrayVector values;
  const arrow::ipc::DictionaryMemo no_dictionaries;
  for (size_t row = 0; row < column.size; ++row) {
    if (column.IsNull(row)) {
      values.push_back(Require(arrow::MakeArrayOfNull(type, 1)));
      continue;
    }
    arrow::io::BufferReader bytes(arrow::Buffer::FromString(std::string(column.data<Text>()[row].view())));
    values.push_back(Require(arrow::ipc::ReadRecordBatch(SchemaOfValue(type), &no_dictionaries,
                                                         arrow::ipc::IpcReadOptions::Defaults(), &bytes))
                         ->column(0));
  }
  return Require(arrow::Concatenate(values))->data();
}

}  // namespace

Column FromArrowArray(const Array& array, const Type& type, RowErrors& errors) {
  if (array->length == 0 || type.is(TypeKind::kNull)) return Column::Nulls(type, static_cast<size_t>(array->length));
  Column column = FromValues(array, type, errors);
  if (array->buffers[0] && array->GetNullCount() > 0) {
    Mask(column, BytesOfBits(*array, 0));
    std::erase_if(errors, [&array](const RowError& error) { return array->IsNull(error.row); });
  }
  return column;
}

Array ToArrowArray(const Column& column, const ArrowType& type) {
  const auto length = static_cast<int64_t>(column.size);
  if (length == 0 || column.type.is(TypeKind::kNull)) return Require(arrow::MakeArrayOfNull(type, length))->data();
  const ArrowType& storage = StorageOf(type);
  const Id::type id = storage->id();
  if (IsSerialized(storage, column.type)) return ToDeserialized(column, type);
  Array array = arrow::ArrayData::Make(type, length,
                                       {column.validity ? BitsOfBytes(column.valid(), nullptr, column.size) : nullptr});
  if (id == Id::BOOL) {
    array->buffers.push_back(BitsOfBytes(column.data<uint8_t>(), column.valid(), column.size));
  } else if (id == Id::STRUCT) {
    for (int i = 0; i < storage->num_fields(); ++i)
      array->child_data.push_back(ToArrowArray(column.children[i], storage->field(i)->type()));
  } else if (id == Id::FIXED_SIZE_LIST) {
    AddFixedSizeLists(column, static_cast<const arrow::FixedSizeListType&>(*storage), *array);
  } else if (column.type.is(TypeKind::kList)) {
    AddLists(column, storage, *array);
  } else if (arrow::is_fixed_width(id)) {
    array->buffers.push_back(Shared(Narrow(column, LayoutOf(type, column.type))));
  } else {
    AddTexts(column, id, *array);
  }
  return array;
}

}  // namespace sluice
