// What a scalar function is: one row of a family's table, in functions/.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/expr/expr.h"

namespace sluice::expr {

class Call;

struct Kernel {
  Column (*run)(Call&) = nullptr;
  // Compiles the patterns among the call's constants, and throws for a wrong one. False if one is not a constant.
  bool (*check_patterns)(const Expr&) = nullptr;
};

// Whether some row could make this call fail, given good arguments and patterns.
using FailureRule = bool (*)(const Expr& call);
inline constexpr FailureRule kNeverFails = nullptr;
inline bool MayFail(const Expr& /*call*/) { return true; }

enum FunctionFlags : uint8_t {
  kStrict = 0,     // A NULL argument gives NULL.
  kSeesNulls = 1,  // The kernel decides what NULLs mean.
  kRandom = 2,
  kInjective = 4,      // In any one argument, when the others are constants.
  kReadsLiterals = 8,  // The kernel finds constants after the first argument in the call, not among its columns.
};

// The signature is "name alias(parameters) -> result". Rows of one name are overloads, and the one that needs the
// mildest casts wins, or else the first. Beside the names of types, a parameter can be:
//
//   T, T[]    the common type of all such arguments, or a list of it
//   any       anything, as it is; "list" and "struct" are narrower
//   decimal   any decimal, or an integer made one
//   instant   a timestamp or a timestamptz, or a date made a timestamp
//
// and "..." lets the last one stand any number of times. A result can also be T, T[], $n for the type of an argument,
// or ? if `refine` sets it. "name(parameters) = SQL" defines a function by others, with $n for its arguments.
struct Function {
  std::string_view signature;
  std::string_view help;  // On a name's first row.
  Kernel kernel;          // None for the forms that decide which arguments to compute: the evaluator runs those.
  float cost = 0;         // About the nanoseconds that a row takes.
  FailureRule can_fail = kNeverFails;
  uint8_t flags = kStrict;
  // The rest of the type rule. It gets the call with its casts and type, and may change it or put another in its place.
  void (*refine)(Expr& call) = nullptr;
};

using Family = std::span<const Function>;

Family LogicFunctions();
Family CastFunctions();
Family ArithmeticFunctions();
Family MathFunctions();
Family TextFunctions();
Family PatternFunctions();
Family EncodingFunctions();
Family DatePartFunctions();
Family DateFunctions();
Family IntervalFunctions();
Family ListFunctions();
Family JsonFunctions();

inline bool IsLiteral(const Expr& expr) { return expr.kind == Expr::Kind::kLiteral; }
inline bool IsCall(const Expr& expr, std::string_view name) {
  return expr.kind == Expr::Kind::kCall && expr.name == name;
}

// The arguments of such a call are the list, the parameter and the body.
inline bool TakesLambda(const Expr& expr) { return IsCall(expr, "list_transform") || IsCall(expr, "list_filter"); }

// For `refine`: the value of an argument that must be a constant and not NULL. `what` names it in the message.
const Value& ConstantArgument(const Expr& call, size_t index, std::string_view what);

// The steps of TraitsOf, for a walk that needs the traits of every node.
ExprTraits LeafTraits(const Expr& leaf);
ExprTraits CallTraits(const Expr& call, std::span<const ExprTraits> arguments);

// These throw a usage Error: for a tree too large to walk or to send, and for one that `function` cannot read twice.
void CheckSize(const Expr& expr);
void CheckRepeatable(const Expr& argument, std::string_view function);

// The parameter of a lambda is a column with an id from here on, which no layout outside the lambda holds.
inline constexpr ColumnId kFirstLambdaColumn = 0xFFFF0000;

}  // namespace sluice::expr
