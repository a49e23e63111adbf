#include "common/connector/record/record_table.h"

#include <algorithm>
#include <utility>

namespace sluice::record {
namespace {

constexpr size_t kMaxSlotsInBlock = 256 << 10;

void KeepGuesses(const Node& node) {
  if (node.inferred) node.shape->guess = node.inferred->guess();
  for (const Node& child : node.children) KeepGuesses(child);
}

}  // namespace

RecordTable::RecordTable(Shape record, const InferenceRules& rules, const ScanRequest& request)
    : shape_(std::move(record)), rules_(rules), root_{.shape = &shape_, .rows = &all_rows_.emplace_back()} {
  ForEachShape(shape_, [](Shape& shape) { shape.keeps_type = false; });
  root_.slot = root_.rows->AddSlot();
  AddChildren(root_);
  std::vector<Node*> requested;
  for (const ScanColumn& column : request.columns) {
    Node* node = &root_.children[column.field];
    for (size_t depth = 0;; ++depth) {
      node->shape->keeps_type |= column.keeps_type && node->shape->kinds != 0;
      if (depth == column.path.size()) break;
      Use(*node, false);
      node = &node->children[column.path[depth]];
    }
    requested.push_back(node);
  }
  for (Node* node : requested) Use(*node, true);
  max_records_ = std::clamp<size_t>(kMaxSlotsInBlock / records().width(), 1, kBatchRows);
}

void RecordTable::AddChildren(Node& node) {
  const bool is_list = node.shape->type().is(TypeKind::kList);
  SlotRows* rows = is_list ? &all_rows_.emplace_back() : node.rows;
  for (Shape& child : is_list ? node.shape->element : node.shape->fields) {
    node.children.push_back({.shape = &child, .rows = rows, .slot = rows->AddSlot()});
  }
}

void RecordTable::Use(Node& node, bool whole) {
  const Shape& shape = *node.shape;
  if (!std::exchange(node.is_used, true) && shape.type().is_nested()) AddChildren(node);
  node.ignores_new_keys = shape.declared || !whole;
  if (!whole) return;
  for (Node& child : node.children) Use(child, true);
  const bool is_json_source = rules_.only_dates;
  if (shape.type().is_nested() || (is_json_source && shape.type().is(TypeKind::kJson))) return;
  if (shape.declared || shape.has(ValueKind::kBool)) {
    node.parser.emplace(shape.type(), shape.result.spelling);
  } else if (!shape.guess.is_final()) {
    node.inferred.emplace(shape.guess, shape.Rules(rules_), shape.keeps_type);
  }
}

void RecordTable::Clear() {
  for (SlotRows& rows : all_rows_) rows.Truncate(0);
}

Shape RecordTable::Learnt() {
  KeepGuesses(root_);
  return shape_;
}

}  // namespace sluice::record
