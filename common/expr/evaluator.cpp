#include "common/expr/evaluator.h"

#include <algorithm>
#include <numeric>

#include "common/expr/catalog.h"
#include "common/expr/columns.h"
#include "common/expr/exact.h"
#include "common/expr/node.h"

namespace sluice {
namespace expr {
namespace {

// In the nanoseconds of ExprTraits::cost.
constexpr double kTrivialCost = 2;
constexpr double kMemoCost = 5;

// An expression with what is known of it and of each part.
struct Profile {
  explicit Profile(ExprPtr profiled) : expr(std::move(profiled)) {
    if (expr->kind == Expr::Kind::kColumn) column = expr.get();
    std::vector<ExprTraits> argument_traits;
    for (const ExprPtr& argument : expr->arguments) {
      const Profile& part = arguments.emplace_back(argument);
      argument_traits.push_back(part.traits);
      if (part.column == nullptr) continue;
      several_columns |= part.several_columns || (column != nullptr && column->column != part.column->column);
      column = part.column;
    }
    // A lambda's parameter is no column outside it.
    several_columns |= TakesLambda(*expr);
    traits = expr->kind == Expr::Kind::kCall ? CallTraits(*expr, argument_traits) : LeafTraits(*expr);
  }

  bool IsWorthAMemo() const {
    return column != nullptr && !several_columns && traits.deterministic && traits.cost >= kMemoCost &&
           (column->type.is(TypeKind::kText) || column->type.is(TypeKind::kDate));
  }

  bool Reads(ColumnId id) const {
    return (expr->kind == Expr::Kind::kColumn && expr->column == id) ||
           std::ranges::any_of(arguments, [id](const Profile& part) { return part.Reads(id); });
  }

  ExprPtr expr;
  std::vector<Profile> arguments;
  ExprTraits traits;
  const Expr* column = nullptr;  // One that it reads.
  bool several_columns = false;
};

class Compiler {
 public:
  explicit Compiler(const Layout& input, bool in_memo = false) : input_(input), in_memo_(in_memo) {}

  NodePtr Compile(const Profile& profile) const {
    NodePtr node = Choose(profile);
    node->is_trivial = !profile.traits.can_fail && profile.traits.cost <= kTrivialCost;
    return node;
  }

 private:
  NodePtr Choose(const Profile& profile) const {
    const Expr& expr = *profile.expr;
    if (expr.kind == Expr::Kind::kColumn) return MakeColumnNode(IndexOf(input_, expr.column));
    if (expr.kind == Expr::Kind::kLiteral) return MakeLiteralNode(expr.literal);
    if (!in_memo_ && profile.IsWorthAMemo()) return Memo(profile);
    if (TakesLambda(expr)) return Lambda(profile);
    Nodes arguments;
    if (ExactStepOf(expr)) {
      AppendExactLeaves(profile, arguments);
      return MakeExactNode(profile.expr, std::move(arguments));
    }
    const Function& function = FunctionOf(expr);
    for (const Profile& argument : profile.arguments) {
      const bool skipped = (function.flags & kReadsLiterals) != 0 && !arguments.empty() && IsLiteral(*argument.expr);
      if (!skipped) arguments.push_back(Compile(argument));
    }
    return function.kernel.run == nullptr ? MakeConditionalNode(expr, std::move(arguments))
                                          : MakeKernelNode(profile.expr, std::move(arguments));
  }

  NodePtr Memo(const Profile& profile) const {
    const ColumnId key = profile.column->column;
    return MakeMemoNode(profile.expr->type, MakeColumnNode(IndexOf(input_, key)),
                        Compiler({{key}}, true).Compile(profile));
  }

  NodePtr Lambda(const Profile& profile) const {
    const Profile& body = profile.arguments[2];
    Layout inner = {{profile.arguments[1].expr->column}};
    Nodes captured;
    for (size_t i = 0; i < input_.size(); ++i) {
      if (!body.Reads(input_[i].id)) continue;
      inner.push_back(input_[i]);
      captured.push_back(MakeColumnNode(i));
    }
    return MakeLambdaNode(*profile.expr, Compile(profile.arguments[0]), std::move(captured),
                          Compiler(inner).Compile(body));
  }

  void AppendExactLeaves(const Profile& step, Nodes& leaves) const {
    for (const Profile& operand : step.arguments) {
      if (ExactStepOf(*operand.expr)) {
        AppendExactLeaves(operand, leaves);
      } else if (!IsLiteral(*operand.expr) || operand.expr->literal.is_null) {
        leaves.push_back(Compile(operand));
      }
    }
  }

  const Layout& input_;
  bool in_memo_;
};

}  // namespace
}  // namespace expr

struct Evaluator::State {
  ExprPtr expr;
  Layout input;
  expr::NodePtr root;     // For Evaluate, and
  expr::Nodes conjuncts;  // for Select, each made on first use.
  std::vector<uint32_t> kept;

  expr::NodePtr Compile(const ExprPtr& part) const { return expr::Compiler(input).Compile(expr::Profile(part)); }
};

Evaluator::Evaluator(const ExprPtr& expr, const Layout& input) : state_(std::make_unique<State>(expr, input)) {}

Evaluator::Evaluator(Evaluator&& other) noexcept = default;

Evaluator::~Evaluator() = default;

Column Evaluator::Evaluate(const Batch& batch, RowErrors& errors) {
  if (!state_->root) state_->root = state_->Compile(state_->expr);
  const size_t first_error = errors.size();
  Column result = state_->root->Evaluate({batch}, errors);
  result.type = state_->expr->type;
  expr::NullOut(result, std::span(errors).subspan(first_error));
  return result;
}

void Evaluator::Select(const Batch& batch, std::vector<uint32_t>& rows, RowErrors& errors) {
  if (state_->conjuncts.empty()) {
    for (const ExprPtr& conjunct : Conjuncts(state_->expr)) state_->conjuncts.push_back(state_->Compile(conjunct));
  }
  rows.resize(batch.rows);
  std::iota(rows.begin(), rows.end(), 0);
  const size_t first_error = errors.size();
  for (const expr::NodePtr& conjunct : state_->conjuncts) {
    conjunct->Partition({batch}, rows, state_->kept, errors);
    rows.swap(state_->kept);
  }
  if (errors.size() == first_error) return;
  std::vector<bool> failed(batch.rows);
  for (const RowError& error : std::span(errors).subspan(first_error)) failed[error.row] = true;
  std::erase_if(rows, [&](uint32_t row) { return failed[row]; });
}

}  // namespace sluice
