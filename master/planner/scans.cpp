#include "master/planner/scans.h"

#include <algorithm>
#include <functional>
#include <map>

#include "common/base/strings.h"
#include "master/planner/pruning.h"

namespace sluice::planner {
namespace {

// Gives the column that stands for a struct's field, by the field's number.
using FieldColumn = std::function<ExprPtr(uint32_t)>;

// The number of the field that a call takes straight out of the struct, if that is what it does.
std::optional<size_t> ExtractedField(const Expr& call, ColumnId whole) {
  if (call.name != "struct_extract" || call.arguments[0]->column != whole) return std::nullopt;
  return FindName(NamesOf(call.arguments[0]->type.fields()), call.arguments[1]->literal.text);
}

ExprPtr WithFieldColumns(const ExprPtr& expr, ColumnId whole, const FieldColumn& field_column) {
  if (expr == nullptr || expr->kind != Expr::Kind::kCall) return expr;
  if (const auto field = ExtractedField(*expr, whole)) return field_column(static_cast<uint32_t>(*field));
  auto copy = std::make_shared<Expr>(*expr);
  for (ExprPtr& argument : copy->arguments) argument = WithFieldColumns(argument, whole, field_column);
  return copy;
}

void UseFieldColumns(Operation& operation, ColumnId whole, const FieldColumn& field_column) {
  const auto rewrite = [&](ExprPtr& expr) { expr = WithFieldColumns(expr, whole, field_column); };
  if (auto* select = std::get_if<SelectOp>(&operation.op)) rewrite(select->condition);
  if (auto* compute = std::get_if<ComputeOp>(&operation.op)) {
    for (auto& entry : compute->columns) rewrite(entry.second);
  }
}

// If the stage uses only fields of a struct, rewrites it to read those, and returns them.
std::vector<ScanColumn> TrySplitStruct(Stage& stage, const ScanColumn& whole, ColumnTable& columns) {
  std::map<uint32_t, ScanColumn> parts;
  const FieldColumn field_column = [&](uint32_t number) {
    const auto [part, is_new] = parts.try_emplace(number, whole);
    if (is_new) {
      const Field& field = whole.column.type.fields()[number];
      part->second.path.push_back(number);
      part->second.column = columns.Add(whole.column.name + "." + field.name, field.type);
    }
    return MakeColumn(part->second.column);
  };
  std::vector<Operation> operations = stage.operations;
  for (Operation& operation : operations) {
    UseFieldColumns(operation, whole.column.id, field_column);
    if (Contains(ReadsOf(operation), whole.column.id)) return {};
  }
  stage.operations = std::move(operations);
  std::vector<ScanColumn> result;
  for (auto& entry : parts) result.push_back(std::move(entry.second));
  return result;
}

void SplitStructs(Stage& stage, std::vector<ScanColumn>& read, ColumnTable& columns) {
  for (auto next = read.begin(); next != read.end();) {
    const std::vector<ScanColumn> parts =
        next->column.type.is(TypeKind::kStruct) ? TrySplitStruct(stage, *next, columns) : std::vector<ScanColumn>();
    next = parts.empty() ? next + 1 : read.insert(read.erase(next), parts.begin(), parts.end());
  }
}

// The operations at the start of a stage that every row goes through one after another, and that only drop rows or
// add columns.
size_t TrunkLength(const std::vector<Operation>& operations) {
  std::vector<size_t> consumers(operations.size() + 1);
  for (const Operation& operation : operations) ++consumers[operation.input + 1];
  size_t length = 0;
  while (length < operations.size() && consumers[length] == 1 &&
         (std::holds_alternative<SelectOp>(operations[length].op) ||
          std::holds_alternative<ComputeOp>(operations[length].op))) {
    ++length;
  }
  return length;
}

bool IsCheck(const Operation& operation) {
  const auto* select = std::get_if<SelectOp>(&operation.op);
  return select != nullptr && select->on_fail != OnFail::kDrop;
}

// A reader may skip rows by these, so they stop at a check, which must see every row.
std::vector<ExprPtr> ScanFilters(std::span<const Operation> trunk, const ScanRequest& request) {
  std::vector<ColumnId> ids;
  for (const ScanColumn& read : request.columns) ids.push_back(read.column.id);
  const ColumnSet scanned = SetOf(std::move(ids));
  std::vector<ExprPtr> filters;
  for (const Operation& operation : trunk) {
    if (IsCheck(operation)) break;
    const auto* select = std::get_if<SelectOp>(&operation.op);
    if (select == nullptr || !Includes(scanned, ColumnsOf(*select->condition))) continue;
    const ExprTraits traits = TraitsOf(*select->condition);
    if (!traits.can_fail && traits.deterministic) filters.push_back(select->condition);
  }
  return filters;
}

void PlaceLoads(Stage& stage, const ScanInput& scan, const Source& source, size_t trunk_length) {
  std::vector<Operation> placed;
  std::vector<bool> loaded(scan.request.columns.size());
  const auto append = [&](Operation operation) {
    operation.input = static_cast<int32_t>(placed.size()) - 1;
    placed.push_back(std::move(operation));
  };
  const auto load = [&](const std::function<bool(const ScanColumn&)>& is_due) {
    LoadOp op;
    bool can_fail = false;
    for (uint32_t index = 0; index < loaded.size(); ++index) {
      if (loaded[index] || !is_due(scan.request.columns[index])) continue;
      loaded[index] = true;
      op.columns.push_back(index);
      can_fail |= source.CanFail(scan.request.columns[index].field);
    }
    if (!op.columns.empty()) append({.op = op, .activity = scan.activity, .position = can_fail ? scan.position : 0});
  };

  for (Operation& operation : std::span(stage.operations).first(trunk_length)) {
    const ColumnSet reads = ReadsOf(operation);
    // A row that cannot be read never reaches a check.
    load([&](const ScanColumn& read) {
      return Contains(reads, read.column.id) || (IsCheck(operation) && source.CanFail(read.field));
    });
    append(std::move(operation));
  }
  load([](const ScanColumn& /*read*/) { return true; });

  const auto added = static_cast<int32_t>(placed.size() - trunk_length);
  for (Operation& operation : std::span(stage.operations).subspan(trunk_length)) {
    operation.input += added;
    placed.push_back(std::move(operation));
  }
  stage.operations = std::move(placed);
}

}  // namespace

void ArrangeScan(Stage& stage, const Source& source, ColumnTable& columns, bool lazy) {
  auto& scan = std::get<ScanInput>(stage.input);
  std::map<uint32_t, ColumnId> field_columns;
  for (const ScanColumn& read : scan.request.columns) field_columns[read.field] = read.column.id;
  SplitStructs(stage, scan.request.columns, columns);
  for (ScanColumn& read : scan.request.columns)
    read.keeps_type = columns.KeepsType(field_columns[read.field], read.path);
  const size_t trunk_length = lazy ? TrunkLength(stage.operations) : 0;
  scan.request.filters = ScanFilters(std::span(stage.operations).first(trunk_length), scan.request);
  PlaceLoads(stage, scan, source, trunk_length);
}

}  // namespace sluice::planner
