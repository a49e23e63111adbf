#include "common/expr/expr.h"

#include <algorithm>
#include <bit>

#include "common/base/error.h"
#include "common/expr/cast.h"
#include "common/expr/catalog.h"

namespace sluice {
namespace {

constexpr int64_t kMaxNodes = 1'000'000;
constexpr int kMaxBoundDepth = 1500;

void CountNodes(const Expr& expr, int depth, int64_t& count) {
  if (++count > kMaxNodes || depth > kMaxBoundDepth) {
    Throw(ErrorKind::kUsage, "this expression is too large; derive a part of it as a column first");
  }
  for (const ExprPtr& argument : expr.arguments) CountNodes(*argument, depth + 1, count);
}

void CollectColumns(const Expr& expr, std::vector<ColumnId>& ids) {
  if (expr.kind == Expr::Kind::kColumn && expr.column < expr::kFirstLambdaColumn) ids.push_back(expr.column);
  for (const ExprPtr& argument : expr.arguments) CollectColumns(*argument, ids);
}

void CollectConjuncts(const ExprPtr& expr, std::vector<ExprPtr>& conjuncts) {
  if (!expr::IsCall(*expr, "and")) return conjuncts.push_back(expr);
  for (const ExprPtr& argument : expr->arguments) CollectConjuncts(argument, conjuncts);
}

// By their bits, so that NaN equals itself and the two zeros differ.
bool SameLiteral(const Value& left, const Value& right) {
  return left.is_null == right.is_null && left.integer == right.integer && left.text == right.text &&
         std::bit_cast<uint64_t>(left.real) == std::bit_cast<uint64_t>(right.real) &&
         std::ranges::equal(left.items, right.items, SameLiteral);
}

bool CallCanFail(const Expr& call, const expr::Function& function) {
  if (function.kernel.check_patterns != nullptr && !function.kernel.check_patterns(call)) return true;
  return function.can_fail != expr::kNeverFails && function.can_fail(call);
}

bool PassesNullOn(const Expr& call, const expr::Function& function, std::span<const ExprTraits> arguments) {
  const auto is_null = [](const ExprTraits& traits) { return traits.null_in_null_out; };
  if ((function.flags & expr::kSeesNulls) == 0) return std::ranges::any_of(arguments, is_null);
  if (call.name == "in" || call.name == "try") return is_null(arguments[0]);
  return (call.name == "and" || call.name == "or" || call.name == "coalesce") &&
         std::ranges::all_of(arguments, is_null);
}

bool IsInjective(const Expr& call, const expr::Function& function, std::span<const ExprTraits> arguments) {
  const auto is_constant = [](const ExprPtr& argument) { return expr::IsLiteral(*argument); };
  if (static_cast<size_t>(std::ranges::count_if(call.arguments, is_constant)) + 1 != arguments.size()) return false;
  if (std::ranges::none_of(arguments, &ExprTraits::injective)) return false;
  if (call.name == "cast") return expr::CastIsInjective(call.arguments[0]->type, call.type);
  return (function.flags & expr::kInjective) != 0;
}

}  // namespace

void expr::CheckSize(const Expr& expr) {
  int64_t count = 0;
  CountNodes(expr, 0, count);
}

size_t IndexOf(const Layout& layout, ColumnId id) {
  const auto found = std::ranges::find(layout, id, &ColumnRef::id);
  SLUICE_CHECK(found != layout.end());
  return found - layout.begin();
}

ExprPtr MakeColumn(const ColumnRef& column) {
  return std::make_shared<const Expr>(Expr::Kind::kColumn, column.type, column.id, column.name);
}

ExprPtr MakeLiteral(Value value) {
  return std::make_shared<const Expr>(Expr{.type = value.type, .literal = std::move(value)});
}

std::vector<ColumnId> ColumnsOf(const Expr& expr) {
  std::vector<ColumnId> ids;
  CollectColumns(expr, ids);
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

ExprPtr Substitute(const ExprPtr& expr, const std::function<ExprPtr(ColumnId)>& replacement) {
  if (expr->kind == Expr::Kind::kColumn && expr->column < expr::kFirstLambdaColumn) {
    const ExprPtr replaced = replacement(expr->column);
    return replaced ? replaced : expr;
  }
  std::vector<ExprPtr> arguments;
  arguments.reserve(expr->arguments.size());
  for (const ExprPtr& argument : expr->arguments) arguments.push_back(Substitute(argument, replacement));
  if (arguments == expr->arguments) return expr;
  return std::make_shared<const Expr>(expr->kind, expr->type, 0, expr->name, Value(), std::move(arguments));
}

bool SameExpr(const Expr& left, const Expr& right) {
  if (&left == &right) return true;
  if (left.kind != right.kind || left.type != right.type) return false;
  if (left.kind == Expr::Kind::kColumn) return left.column == right.column;
  if (left.kind == Expr::Kind::kLiteral) return SameLiteral(left.literal, right.literal);
  const auto same = [](const ExprPtr& one, const ExprPtr& other) { return SameExpr(*one, *other); };
  return left.name == right.name && std::ranges::equal(left.arguments, right.arguments, same);
}

std::vector<ExprPtr> Conjuncts(const ExprPtr& expr) {
  std::vector<ExprPtr> conjuncts;
  CollectConjuncts(expr, conjuncts);
  return conjuncts;
}

ExprTraits expr::CallTraits(const Expr& call, std::span<const ExprTraits> arguments) {
  const Function& function = FunctionOf(call);
  const bool is_cast = call.name == "cast" || call.name == "try_cast";
  ExprTraits traits{.can_fail = CallCanFail(call, function),
                    .deterministic = (function.flags & kRandom) == 0,
                    .null_in_null_out = PassesNullOn(call, function, arguments),
                    .injective = IsInjective(call, function, arguments),
                    .cost = is_cast ? CastCost(call.arguments[0]->type, call.type) : function.cost};
  for (const ExprTraits& argument : arguments) {
    traits.can_fail |= argument.can_fail && call.name != "try";
    traits.deterministic &= argument.deterministic;
    traits.cost += argument.cost;
  }
  return traits;
}

ExprTraits expr::LeafTraits(const Expr& leaf) {
  const bool is_column = leaf.kind == Expr::Kind::kColumn;
  return {.null_in_null_out = is_column && leaf.column < kFirstLambdaColumn, .injective = is_column};
}

ExprTraits TraitsOf(const Expr& expr) {
  if (expr.kind != Expr::Kind::kCall) return expr::LeafTraits(expr);
  std::vector<ExprTraits> arguments;
  arguments.reserve(expr.arguments.size());
  for (const ExprPtr& argument : expr.arguments) arguments.push_back(TraitsOf(*argument));
  return expr::CallTraits(expr, arguments);
}

}  // namespace sluice
