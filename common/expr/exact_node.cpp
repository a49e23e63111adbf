// Runs a whole formula of +, -, * and casts on integers and decimals in plain 64-bit loops with no checks.
//
// For each batch it bounds the inputs, and from them every step. Only if a step might pass its type's limit or 64 bits
// does the batch go through the kernels, which work in 128 bits and check each row.
#include <algorithm>
#include <limits>

#include "common/expr/columns.h"
#include "common/expr/exact.h"
#include "common/expr/function.h"
#include "common/expr/node.h"

namespace sluice::expr {
namespace {

constexpr UInt128 kInt64Limit = std::numeric_limits<int64_t>::max();

// 64-bit values: one for each row, or one for all.
struct Operand {
  Buffer values;
  int64_t constant = 0;
  UInt128 bound = 0;
};

// At least every magnitude, and at most twice the largest.
template <typename T>
UInt128 BoundOf(const T* values, size_t rows) {
  T bits = 0;
  for (size_t row = 0; row < rows; ++row) bits |= values[row] ^ (values[row] >> (8 * sizeof(T) - 1));
  return static_cast<UInt128>(bits) + 1;
}

template <typename From, typename To>
Buffer Convert(const Buffer& from, size_t rows) {
  Buffer to(rows * sizeof(To));
  std::copy_n(from.data<From>(), rows, to.data<To>());
  return to;
}

Operand Load(const Column& column) {
  const size_t rows = column.size;
  switch (column.type.storage()) {
    case Storage::kInt32:
      return {Convert<int32_t, int64_t>(column.values, rows), 0, BoundOf(column.data<int32_t>(), rows)};
    case Storage::kInt64:
      return {column.values, 0, BoundOf(column.data<int64_t>(), rows)};
    default:
      return {Convert<Int128, int64_t>(column.values, rows), 0, BoundOf(column.data<Int128>(), rows)};
  }
}

template <typename Operation>
void Combine(const Operand& left, const Operand& right, size_t rows, int64_t* __restrict out, Operation operation) {
  const int64_t* lefts = left.values.data<int64_t>();
  const int64_t* rights = right.values.data<int64_t>();
  const int64_t left_constant = left.constant;
  const int64_t right_constant = right.constant;
  if (lefts != nullptr && rights != nullptr) {
    for (size_t row = 0; row < rows; ++row) out[row] = operation(lefts[row], rights[row]);
  } else if (lefts != nullptr) {
    for (size_t row = 0; row < rows; ++row) out[row] = operation(lefts[row], right_constant);
  } else if (rights != nullptr) {
    for (size_t row = 0; row < rows; ++row) out[row] = operation(left_constant, rights[row]);
  } else {
    std::fill_n(out, rows, operation(left_constant, right_constant));
  }
}

class ExactNode : public Node {
 public:
  ExactNode(const ExprPtr& root, Nodes leaves) : type_(root->type), leaves_(std::move(leaves)) {
    size_t leaf_count = 0;
    checked_ = Plan(root, formula_, leaf_count);
  }

  Column Evaluate(const Frame& frame, RowErrors& errors) override {
    Batch inputs{frame.rows};
    inputs.columns.reserve(leaves_.size());
    for (const NodePtr& leaf : leaves_) inputs.columns.push_back(leaf->Evaluate(frame, errors));
    std::optional<Operand> result = Compute(formula_, inputs);
    if (!result || !result->values) return checked_->Evaluate({inputs}, errors);
    if (type_.storage() == Storage::kInt32) result->values = Convert<int64_t, int32_t>(result->values, frame.rows);
    if (type_.storage() == Storage::kInt128) result->values = Convert<int64_t, Int128>(result->values, frame.rows);
    return {type_, frame.rows, std::move(result->values), CommonValidity(inputs.columns, frame.rows)};
  }

 private:
  // A step with its operands, or else a leaf or a constant.
  struct Term {
    ExactStep step;
    UInt128 limit = 0;
    std::vector<Term> operands;
    std::optional<size_t> leaf;
    Int128 constant = 0;
  };

  // Fills in the term, and returns the same in its checked form.
  static NodePtr Plan(const ExprPtr& expr, Term& term, size_t& leaf_count) {
    if (IsLiteral(*expr) && !expr->literal.is_null) {
      term.constant = expr->literal.integer;
      return MakeLiteralNode(expr->literal);
    }
    const std::optional<ExactStep> step = ExactStepOf(*expr);
    if (!step) return MakeColumnNode(term.leaf.emplace(leaf_count++));
    term.step = *step;
    term.limit = std::min<UInt128>(LimitOf(expr->type), kInt64Limit);
    Nodes arguments;
    for (const ExprPtr& argument : expr->arguments) {
      arguments.push_back(Plan(argument, term.operands.emplace_back(), leaf_count));
    }
    return MakeKernelNode(expr, std::move(arguments));
  }

  static Operand Constant(Int128 value) { return {{}, static_cast<int64_t>(value), Magnitude(value)}; }

  // Nothing if it might overflow.
  static std::optional<Operand> Compute(const Term& term, const Batch& inputs) {
    if (term.operands.empty()) return term.leaf ? Load(inputs.columns[*term.leaf]) : Constant(term.constant);
    std::optional<Operand> left = Compute(term.operands[0], inputs);
    if (!left) return std::nullopt;
    const bool scales = term.step.kind == ExactStep::Kind::kScale;
    const std::optional<Operand> right = scales ? Constant(term.step.factor) : Compute(term.operands[1], inputs);
    if (!right) return std::nullopt;
    const UInt128 bound = term.step.Bound(left->bound, right->bound);
    if (bound > term.limit) return std::nullopt;
    if (scales && term.step.factor == 1) return left;
    Operand result{Buffer(inputs.rows * sizeof(int64_t)), 0, bound};
    auto* out = result.values.data<int64_t>();
    if (term.step.kind == ExactStep::Kind::kAdd) {
      Combine(*left, *right, inputs.rows, out, std::plus<>());
    } else if (term.step.kind == ExactStep::Kind::kSubtract) {
      Combine(*left, *right, inputs.rows, out, std::minus<>());
    } else {
      Combine(*left, *right, inputs.rows, out, std::multiplies<>());
    }
    return result;
  }

  Type type_;
  Nodes leaves_;
  Term formula_;
  NodePtr checked_;
};

}  // namespace

NodePtr MakeExactNode(const ExprPtr& root, Nodes leaves) {
  return std::make_unique<ExactNode>(root, std::move(leaves));
}

}  // namespace sluice::expr
