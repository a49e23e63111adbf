#include "common/connector/parquet/shape.h"

#include <limits>

#include "common/connector/parquet/bytes.h"

namespace sluice::parquet_io {
namespace {

constexpr uint32_t kNoRow = std::numeric_limits<uint32_t>::max();

// A slot on its way down to a leaf. Once it has met a NULL or an empty list it has no row, and its levels are final.
struct Slot {
  uint32_t row = kNoRow;
  uint8_t definition = 0;
  uint8_t repetition = 0;
};

template <typename T>
size_t Compact(const Column& column, T* kept) {
  const T* values = column.data<T>();
  const uint8_t* valid = column.valid();
  size_t count = 0;
  for (size_t row = 0, size = column.size; row < size; ++row) {
    kept[count] = values[row];
    count += valid[row];
  }
  return count;
}

// At the top, a column's validity is its definition levels.
LeafRows ShredFlat(const Column& column) {
  if (column.type.is(TypeKind::kNull))
    return {column.size, Buffer::Filled(column.size, 0), {}, Column::Allocate(column.type, 0)};
  LeafRows rows{.slots = column.size, .values = column};
  rows.values.validity = {};
  if (!column.validity || std::memchr(column.valid(), 0, column.size) == nullptr) return rows;
  rows.definitions = column.validity;
  rows.values.values = Buffer(column.size * column.type.width());
  rows.values.size =
      VisitStorage(column.type.storage(), [&]<typename T>(T) { return Compact(column, rows.values.data<T>()); });
  return rows;
}

void EndAtNulls(const Shape& shape, const Column& column, std::vector<Slot>& slots) {
  const bool all_null = column.type.is(TypeKind::kNull);
  if (!column.validity && !all_null) return;
  const auto null_definition = static_cast<uint8_t>(shape.definition - (shape.type.is(TypeKind::kList) ? 2 : 1));
  for (Slot& slot : slots) {
    if (slot.row == kNoRow || !(all_null || column.IsNull(slot.row))) continue;
    if (!shape.nullable) {
      Throw(ErrorKind::kFailed,
            "a nested {} is NULL where the type from its source allows none; cast the column to write it",
            shape.type.ToString());
    }
    slot = {kNoRow, null_definition, slot.repetition};
  }
}

std::vector<Slot> ElementSlots(const Shape& list, const Column& column, const std::vector<Slot>& slots) {
  std::vector<Slot> elements;
  elements.reserve(slots.size());
  for (const Slot& slot : slots) {
    if (slot.row == kNoRow) {
      elements.push_back(slot);
      continue;
    }
    const ListEntry entry = column.data<ListEntry>()[slot.row];
    if (entry.size == 0) elements.push_back({kNoRow, static_cast<uint8_t>(list.definition - 1), slot.repetition});
    for (uint32_t i = 0; i < entry.size; ++i) {
      elements.push_back({entry.offset + i, 0, i == 0 ? slot.repetition : list.repetition});
    }
  }
  return elements;
}

LeafRows ToLeafRows(const Leaf& leaf, const Column& column, const std::vector<Slot>& slots) {
  LeafRows result{slots.size(), Buffer(slots.size()), Buffer(slots.size())};
  std::vector<uint32_t> rows;
  rows.reserve(slots.size());
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].row != kNoRow) rows.push_back(slots[i].row);
    result.definitions.data<uint8_t>()[i] = slots[i].row == kNoRow ? slots[i].definition : leaf.max_definition;
    result.repetitions.data<uint8_t>()[i] = slots[i].repetition;
  }
  result.values = column.Take(rows);
  result.values.validity = {};
  return result;
}

void ShredNested(const Shape& shape, const Column& column, std::vector<Slot> slots, std::vector<LeafRows>& leaves) {
  EndAtNulls(shape, column, slots);
  if (shape.type.is(TypeKind::kList)) slots = ElementSlots(shape, column, slots);
  if (shape.children.empty()) leaves.push_back(ToLeafRows(shape.leaf, column, slots));
  for (size_t i = 0; i < shape.children.size(); ++i) ShredNested(shape.children[i], column.children[i], slots, leaves);
}

uint8_t LevelAt(const Buffer& levels, size_t slot, uint8_t if_absent) {
  return levels ? levels.data<uint8_t>()[slot] : if_absent;
}

// Gives each row that is not NULL the next value.
template <typename T>
void Spread(const T* values, const uint8_t* valid, size_t size, T* spread) {
  size_t next = 0;
  for (size_t row = 0; row < size; ++row) {
    spread[row] = valid[row] != 0 ? values[next] : T{};
    next += valid[row];
  }
}

Column AssembleLeaf(const Shape& shape, const LeafRows& rows) {
  if (!rows.definitions) return rows.values;
  const Column& values = rows.values;
  Column column = Column::Allocate(shape.type, rows.slots);
  column.owners = values.owners;
  column.validity = Buffer(rows.slots);
  uint8_t* valid = column.validity.data<uint8_t>();
  const uint8_t* definitions = rows.definitions.data<uint8_t>();
  const uint8_t definition = shape.definition;
  if (shape.slot_definition == 0) {
    for (size_t slot = 0, slots = rows.slots; slot < slots; ++slot)
      valid[slot] = definitions[slot] == definition ? 1 : 0;
  } else {
    column.size = 0;
    for (size_t slot = 0; slot < rows.slots; ++slot) {
      valid[column.size] = definitions[slot] == definition ? 1 : 0;
      column.size += definitions[slot] >= shape.slot_definition ? 1 : 0;
    }
  }
  VisitStorage(shape.type.storage(),
               [&]<typename T>(T) { Spread(values.data<T>(), valid, column.size, column.data<T>()); });
  for (size_t row = 0, next = 0; values.validity && row < column.size; ++row) {
    if (valid[row] != 0) valid[row] = values.valid()[next++];
  }
  return column;
}

// A list or struct without its children, from the levels of any leaf under it. Returns the rows that they must have.
size_t AssembleParent(const Shape& shape, const LeafRows& rows, Column& column) {
  const bool is_list = shape.type.is(TypeKind::kList);
  column = Column::Allocate(shape.type, rows.slots);
  column.validity = Buffer(rows.slots);
  column.size = 0;
  uint32_t elements = 0;
  for (size_t slot = 0; slot < rows.slots; ++slot) {
    const uint8_t definition = LevelAt(rows.definitions, slot, shape.definition);
    const uint8_t repetition = LevelAt(rows.repetitions, slot, 0);
    if (definition < shape.slot_definition || repetition > shape.repetition) continue;
    if (!is_list || repetition < shape.repetition) {
      if (is_list) column.data<ListEntry>()[column.size] = {elements, 0};
      column.validity.data<uint8_t>()[column.size++] = definition + (is_list ? 1 : 0) >= shape.definition ? 1 : 0;
    }
    if (!is_list || definition < shape.definition) continue;
    if (column.size == 0) Damaged("a list continues before it starts");
    ++column.data<ListEntry>()[column.size - 1].size;
    ++elements;
  }
  return is_list ? elements : column.size;
}

// Takes the shape's leaves from the front.
Column AssembleNext(const Shape& shape, std::span<const LeafRows>& leaves) {
  const LeafRows& first = leaves.front();
  if (shape.children.empty()) {
    leaves = leaves.subspan(1);
    return AssembleLeaf(shape, first);
  }
  Column column;
  const size_t child_rows = AssembleParent(shape, first, column);
  for (const Shape& child : shape.children) {
    column.children.push_back(AssembleNext(child, leaves));
    if (column.children.back().size != child_rows) Damaged("the parts of a nested column do not agree");
  }
  return column;
}

}  // namespace

std::vector<const Leaf*> LeavesOf(std::span<const Shape> shapes) {
  std::vector<const Leaf*> leaves;
  for (const Shape& shape : shapes) {
    if (shape.children.empty()) leaves.push_back(&shape.leaf);
    for (const Leaf* leaf : LeavesOf(shape.children)) leaves.push_back(leaf);
  }
  return leaves;
}

void Shred(const Shape& shape, const Column& column, std::vector<LeafRows>& leaves) {
  if (shape.children.empty()) return leaves.push_back(ShredFlat(column));
  std::vector<Slot> slots(column.size);
  for (uint32_t row = 0; row < column.size; ++row) slots[row].row = row;
  ShredNested(shape, column, std::move(slots), leaves);
}

Column Assemble(const Shape& shape, std::span<const LeafRows> leaves) { return AssembleNext(shape, leaves); }

}  // namespace sluice::parquet_io
