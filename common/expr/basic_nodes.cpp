// The nodes that compute all their arguments: columns, constants, kernels and lambdas.
#include "common/expr/catalog.h"
#include "common/expr/columns.h"
#include "common/expr/kernel.h"
#include "common/expr/node.h"

namespace sluice::expr {
namespace {

class ColumnNode : public Node {
 public:
  explicit ColumnNode(size_t index) : index_(index) {}

  Column Evaluate(const Frame& frame, RowErrors& /*errors*/) override {
    const Column& column = frame.batch.columns[index_];
    return frame.selection == nullptr ? column : column.Take({frame.selection, frame.rows});
  }

 private:
  size_t index_;
};

// Repeats its value once, so that kernels need no second form for constants.
class LiteralNode : public Node {
 public:
  explicit LiteralNode(Value value) : value_(std::move(value)) {}

  Column Evaluate(const Frame& frame, RowErrors& /*errors*/) override {
    if (repeated_.size < frame.rows || repeated_.size == 0) {
      repeated_ = value_.Repeat(std::max(frame.rows, 2 * repeated_.size));
    }
    return repeated_.Slice(0, frame.rows);
  }

 private:
  Value value_;
  Column repeated_;
};

class KernelNode : public Node {
 public:
  KernelNode(const ExprPtr& call, const Function& function, Nodes arguments)
      : kernel_(function.kernel), call_(call, (function.flags & kSeesNulls) == 0), arguments_(std::move(arguments)) {}

  Column Evaluate(const Frame& frame, RowErrors& errors) override {
    std::vector<Column> values;
    values.reserve(arguments_.size());
    for (const NodePtr& argument : arguments_) values.push_back(argument->Evaluate(frame, errors));
    return call_.Run(kernel_, values, frame.rows, errors);
  }

 private:
  Kernel kernel_;
  Call call_;
  Nodes arguments_;
};

class LambdaNode : public Node {
 public:
  LambdaNode(const Expr& call, NodePtr list, Nodes captured, NodePtr body)
      : type_(call.type),
        filters_(call.name == "list_filter"),
        list_(std::move(list)),
        captured_(std::move(captured)),
        body_(std::move(body)) {}

  Column Evaluate(const Frame& frame, RowErrors& errors) override {
    const FlatList flat(list_->Evaluate(frame, errors));
    Batch batch{flat.parents.size(), {flat.elements}};
    for (const NodePtr& column : captured_) batch.columns.push_back(column->Evaluate(frame, errors).Take(flat.parents));
    RowErrors element_errors;
    Column elements = filters_ ? Filter(flat, batch, element_errors) : body_->Evaluate({batch}, element_errors);
    return flat.With(type_, std::move(elements), std::move(element_errors), errors);
  }

 private:
  // Also shortens the entries of `flat`.
  Column Filter(const FlatList& flat, const Batch& batch, RowErrors& errors) {
    std::vector<uint32_t> all = AllRows(batch.rows);
    std::vector<uint32_t> kept;
    body_->Partition({batch}, all, kept, errors);
    uint32_t next = 0;
    for (uint32_t row = 0; row < flat.shape.size; ++row) {
      const uint32_t first = next;
      while (next < kept.size() && flat.parents[kept[next]] == row) ++next;
      flat.shape.data<ListEntry>()[row] = {first, next - first};
    }
    return flat.elements.Take(kept);
  }

  Type type_;
  bool filters_;
  NodePtr list_;
  Nodes captured_;
  NodePtr body_;
};

}  // namespace

Column Node::EvaluateOn(const Frame& frame, Rows rows, RowErrors& errors) {
  if (rows.size() == frame.rows) return Evaluate(frame, errors);
  std::vector<uint32_t> places;
  if (frame.selection != nullptr) {
    places.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) places[i] = frame.selection[rows[i]];
  }
  const size_t first_error = errors.size();
  Column result = Evaluate({frame.batch, rows.size(), places.empty() ? rows.data() : places.data()}, errors);
  for (size_t i = first_error; i < errors.size(); ++i) errors[i].row = rows[errors[i].row];
  return result;
}

void Node::Partition(const Frame& frame, std::vector<uint32_t>& rows, std::vector<uint32_t>& kept, RowErrors& errors) {
  kept.resize(rows.size());
  if (rows.empty()) return;
  const Column condition = EvaluateOn(frame, rows, errors);
  const uint8_t* values = condition.data<uint8_t>();
  const uint8_t* valid = condition.validity ? condition.valid() : values;
  uint32_t* taken = kept.data();
  uint32_t* left = rows.data();
  size_t taken_count = 0;
  for (size_t i = 0, count = rows.size(); i < count; ++i) {
    const uint32_t row = left[i];
    taken[taken_count] = row;
    left[i - taken_count] = row;
    taken_count += values[i] & valid[i];
  }
  kept.resize(taken_count);
  rows.resize(rows.size() - taken_count);
}

NodePtr MakeColumnNode(size_t index) { return std::make_unique<ColumnNode>(index); }

NodePtr MakeLiteralNode(const Value& value) { return std::make_unique<LiteralNode>(value); }

NodePtr MakeKernelNode(const ExprPtr& call, Nodes arguments) {
  return std::make_unique<KernelNode>(call, FunctionOf(*call), std::move(arguments));
}

NodePtr MakeLambdaNode(const Expr& call, NodePtr list, Nodes captured, NodePtr body) {
  return std::make_unique<LambdaNode>(call, std::move(list), std::move(captured), std::move(body));
}

}  // namespace sluice::expr
