#include "common/connector/record/record_reader.h"

#include <algorithm>
#include <utility>

#include "common/base/strings.h"
#include "common/connector/record/json_text.h"

namespace sluice::record {
namespace {

constexpr uint32_t kNullKinds = Bit(ValueKind::kAbsent) | Bit(ValueKind::kNull);
constexpr uint32_t kStringKinds = Bit(ValueKind::kString) | Bit(ValueKind::kEscapedString);
constexpr uint32_t kScalarKinds = kStringKinds | Bit(ValueKind::kNumber) | Bit(ValueKind::kBool);

// A node's slot in each row.
class NodeSlots {
 public:
  explicit NodeSlots(const Node& node) : slots_(node.rows->data()), width_(node.rows->width()), slot_(node.slot) {}
  Slot operator[](size_t row) const { return slots_[row * width_ + slot_]; }

 private:
  const Slot* slots_;
  size_t width_;
  size_t slot_;
};

uint32_t FittingKinds(const Shape& shape) {
  const Type& type = shape.type();
  if (type.is(TypeKind::kStruct)) return kNullKinds | Bit(ValueKind::kObject);
  if (type.is(TypeKind::kList)) return kNullKinds | Bit(ValueKind::kList);
  if (type.is(TypeKind::kJson) || (shape.declared && type.is(TypeKind::kText))) return ~0U;
  if (shape.declared) return kNullKinds | kScalarKinds;
  return kNullKinds | (shape.kinds == 0 || shape.has(ValueKind::kString) ? kStringKinds : shape.kinds);
}

// Whether its values need no more than their kinds checked, so that converting them can wait until rows are asked for.
bool ConvertsLazily(const Node& node) { return node.shape->declared || (!node.inferred && node.children.empty()); }

// Gives a column the validity in `valid`, unless every row has a value.
void SetValidity(Column& column, Buffer valid) {
  if (std::memchr(valid.data(), 0, column.size) != nullptr) column.validity = std::move(valid);
}

// Copies the errors of some rows, and counts their rows among those.
void TakeErrors(const RowErrors& from, Rows rows, RowErrors& errors) {
  for (const RowError& error : from) {
    const auto found = std::lower_bound(rows.begin(), rows.end(), error.row);
    if (found == rows.end() || *found != error.row) continue;
    errors.push_back({static_cast<uint32_t>(found - rows.begin()), error.reason});
  }
}

}  // namespace

RecordReader::RecordReader(const Shape& record, const InferenceRules& rules, const ScanRequest& request,
                           std::string path)
    : table_(record, rules, request), path_(std::move(path)) {
  for (const ScanColumn& column : request.columns) {
    std::vector<Node*> nodes{&table_.root().children[column.field]};
    for (const uint32_t field : column.path) nodes.push_back(&nodes.back()->children[field]);
    requested_.push_back({.path = std::move(nodes)});
  }
}

std::optional<size_t> RecordReader::Next(std::vector<BadRecord>& bad_records) {
  // Letting go of the last block lets the format use its memory again.
  for (Requested& column : requested_) column.converted.reset();
  text_ = Buffer();
  positions_.clear();
  table_.Clear();
  std::optional<Buffer> text = Fill(positions_, bad_records);
  if (!text) return std::nullopt;
  text_ = std::move(*text);
  while (counting_.size() < positions_.size()) counting_.push_back(counting_.size());
  for (Requested& column : requested_) Check(column);
  return positions_.size();
}

void RecordReader::Check(Requested& column) {
  const Rows all(counting_.data(), positions_.size());
  column.errors.clear();
  for (const Node* node : column.path) {
    if (node != column.path.back() || (ConvertsLazily(*node) && !node->shape->declared)) {
      CheckKinds(*node, all, column.errors);
    }
  }
  if (!ConvertsLazily(*column.path.back())) column.converted = Convert(*column.path.back(), all, column.errors);
}

Column RecordReader::Load(size_t index, Rows rows, RowErrors& errors) {
  const Requested& column = requested_[index];
  TakeErrors(column.errors, rows, errors);
  if (!column.converted) return Convert(*column.path.back(), rows, errors);
  return rows.size() == column.converted->size ? *column.converted : column.converted->Take(rows);
}

Column RecordReader::Positions(Rows rows) {
  Column column = Column::Allocate(TypeKind::kBigint, rows.size());
  std::transform(rows.begin(), rows.end(), column.data<int64_t>(), [&](uint32_t row) { return positions_[row]; });
  return column;
}

void RecordReader::Outgrow(std::string_view cause) {
  const std::string message = Format("{}: {}", path_, cause);
  throw SchemaOutgrown(message, MakeHint(table_.Learnt()));
}

void RecordReader::CheckKinds(const Node& node, Rows rows, RowErrors& errors) {
  const Shape& shape = *node.shape;
  const NodeSlots slots(node);
  const uint32_t fitting = FittingKinds(shape);
  uint32_t seen = 0;
  for (const uint32_t row : rows) seen |= Bit(slots[row].kind());
  if ((seen & ~fitting) == 0) return;
  for (uint32_t i = 0; i < rows.size(); ++i) {
    const Slot slot = slots[rows[i]];
    if ((Bit(slot.kind()) & fitting) != 0) continue;
    Arena arena;
    const std::string reason = Format("{} is not of type {}", Quoted(JsonOf(slot, arena)), shape.type().ToString());
    if (!shape.declared && !shape.keeps_type) Outgrow(reason);
    errors.push_back({i, reason});
  }
}

Column RecordReader::Convert(Node& node, Rows rows, RowErrors& errors) {
  const Type& type = node.shape->type();
  if (type.is(TypeKind::kStruct)) return ConvertStruct(node, rows, errors);
  if (type.is(TypeKind::kList)) return ConvertList(node, rows, errors);
  const bool is_text = type.is(TypeKind::kText) || (type.is(TypeKind::kJson) && !node.parser);
  return is_text ? ConvertText(node, rows, errors) : ConvertScalar(node, rows, errors);
}

Column RecordReader::ConvertStruct(Node& node, Rows rows, RowErrors& errors) {
  CheckKinds(node, rows, errors);
  const NodeSlots slots(node);
  Column column = Column::Allocate(node.shape->type(), rows.size());
  Buffer valid(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) valid.data<uint8_t>()[i] = slots[rows[i]].kind() == ValueKind::kObject;
  SetValidity(column, std::move(valid));
  for (Node& field : node.children) column.children.push_back(Convert(field, rows, errors));
  return column;
}

Column RecordReader::ConvertList(Node& node, Rows rows, RowErrors& errors) {
  CheckKinds(node, rows, errors);
  const NodeSlots slots(node);
  Column column = Column::Allocate(node.shape->type(), rows.size());
  const std::span entries(column.data<ListEntry>(), rows.size());
  Buffer valid(rows.size());
  std::vector<uint32_t> elements;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Slot slot = slots[rows[i]];
    const bool is_list = slot.kind() == ValueKind::kList;
    valid.data<uint8_t>()[i] = is_list;
    entries[i] = {static_cast<uint32_t>(elements.size()), is_list ? slot.size() : 0};
    for (uint32_t element = 0; element < entries[i].size; ++element) elements.push_back(slot.offset() + element);
  }
  SetValidity(column, std::move(valid));
  RowErrors element_errors;
  column.children.push_back(Convert(node.children[0], elements, element_errors));
  for (RowError& error : element_errors) {
    const auto ends_before = [&](ListEntry entry) { return entry.offset + entry.size <= error.row; };
    const auto owner = std::partition_point(entries.begin(), entries.end(), ends_before);
    errors.push_back({static_cast<uint32_t>(owner - entries.begin()), std::move(error.reason)});
  }
  return column;
}

Column RecordReader::ConvertScalar(Node& node, Rows rows, RowErrors& errors) {
  Arena arena;
  const Cells cells = GatherCells(node, rows, arena, errors);
  if (node.parser) return node.parser->Parse(cells, errors);
  Column column = node.inferred->Parse(cells, errors);
  if (node.inferred->outgrown()) {
    Outgrow(Format("{} is not of type {}", Quoted(node.inferred->misfit()), node.shape->type().ToString()));
  }
  return column;
}

Column RecordReader::ConvertText(Node& node, Rows rows, RowErrors& errors) {
  Arena arena;
  const Cells cells = GatherCells(node, rows, arena, errors);
  Column column = Column::Allocate(node.shape->type(), rows.size());
  Buffer valid(rows.size());
  Text* const texts = column.data<Text>();
  uint8_t* const is_valid = valid.data<uint8_t>();
  const char* const readable = text_.data();
  size_t longest = 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string_view cell = cells[i];
    is_valid[i] = cell.data() != nullptr;
    texts[i] = Text::FromPadded(cell.data() != nullptr ? cell.data() : readable, cell.size());
    longest = std::max(longest, cell.size());
  }
  SetValidity(column, std::move(valid));
  if (longest > Text::kInlineBytes) {
    column.owners = arena.blocks();
    column.owners.push_back(text_);
  }
  if (node.inferred) {
    node.inferred->Check(cells);
    if (node.inferred->outgrown()) Outgrow(Format("{} changes its column's type", Quoted(node.inferred->misfit())));
  }
  return column;
}

Cells RecordReader::GatherCells(const Node& node, Rows rows, Arena& arena, RowErrors& errors) {
  const NodeSlots slots(node);
  if (cells_.size() < rows.size()) cells_.resize(rows.size());
  const std::span cells(cells_.data(), rows.size());
  const char* const text = text_.data();
  uint32_t seen = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Slot slot = slots[rows[i]];
    const char* const starts[] = {text + slot.offset(), nullptr};  // No branch: NULLs come at random.
    cells[i] = {starts[slot.is_null()], slot.size()};
    seen |= Bit(slot.kind());
  }

  const bool as_json = node.shape->type().is(TypeKind::kJson) && !node.parser;
  const uint32_t fitting = FittingKinds(*node.shape);
  const uint32_t rewritten = Bit(ValueKind::kNestedText) | (as_json ? kStringKinds : Bit(ValueKind::kEscapedString));
  if ((seen & ~fitting) != 0) CheckKinds(node, rows, errors);
  if ((seen & (~fitting | rewritten)) == 0) return cells;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Slot slot = slots[rows[i]];
    if ((Bit(slot.kind()) & fitting) == 0) {
      cells[i] = {};
    } else if ((Bit(slot.kind()) & rewritten) != 0) {
      cells[i] = as_json || slot.kind() == ValueKind::kNestedText ? JsonOf(slot, arena) : Unescape(cells[i], arena);
    }
  }
  return cells;
}

std::string_view RecordReader::JsonOf(Slot slot, Arena& arena) const {
  if (slot.kind() == ValueKind::kNestedText) return Minify(TextOf(slot), arena);
  if ((Bit(slot.kind()) & kStringKinds) == 0) return TextOf(slot);
  return {text_.data() + slot.offset() - 1, slot.size() + 2};
}

}  // namespace sluice::record
