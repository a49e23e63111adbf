// Comparisons, three-valued logic and the conditional forms.
#include <algorithm>
#include <bit>
#include <cmath>

#include "common/data/compare.h"
#include "common/data/hash.h"
#include "common/expr/binder.h"
#include "common/expr/coercion.h"
#include "common/expr/columns.h"
#include "common/expr/kernel.h"

namespace sluice::expr {
namespace {

using enum TypeKind;

// NaN equals itself and is above every number.
template <typename T>
bool Equal(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return (left == right) | (std::isnan(left) & std::isnan(right));
  } else if constexpr (std::is_same_v<T, Text>) {
    if (!right.is_inline() && left.head() == right.head()) return left == right;
    return ((left.head() ^ right.head()) | (left.tail() ^ right.tail())) == 0;
  } else {
    return left == right;
  }
}

template <typename T>
bool Less(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return (left < right) | (!std::isnan(left) & std::isnan(right));
  } else {
    return left < right;
  }
}

enum class Test : uint8_t { kEqual, kLess };

template <typename T>
void CompareElements(Test test, const T* left, const T* right, size_t rows, uint8_t* __restrict out) {
  if (test == Test::kEqual) {
    for (size_t row = 0; row < rows; ++row) out[row] = Equal(left[row], right[row]);
  } else {
    for (size_t row = 0; row < rows; ++row) out[row] = Less(left[row], right[row]);
  }
}

// The answer for a row with a NULL means nothing.
void Compare(Test test, const Column& left, const Column& right, size_t rows, uint8_t* out) {
  if (left.type.is_nested() || left.type.is(kInterval)) {
    for (size_t row = 0; row < rows; ++row) {
      const int order = CompareValues(left, row, right, row);
      out[row] = test == Test::kEqual ? order == 0 : order < 0;
    }
    return;
  }
  VisitStorage(left.type.storage(), [&]<typename T>(T) {
    if constexpr (!std::is_same_v<T, ListEntry>) CompareElements(test, left.data<T>(), right.data<T>(), rows, out);
  });
}

void Invert(uint8_t* values, size_t rows) {
  for (size_t row = 0; row < rows; ++row) values[row] = values[row] == 0;
}

template <Test kTest, bool kSwapped, bool kInverted>
Column Comparison(Call& call) {
  Column result = call.NewResult();
  Compare(kTest, call[kSwapped], call[!kSwapped], call.rows(), result.data<uint8_t>());
  if (kInverted) Invert(result.data<uint8_t>(), call.rows());
  return result;
}

template <bool kDistinct>
Column Distinctness(Call& call) {
  Column result = Comparison<Test::kEqual, false, kDistinct>(call);
  if (!call[0].validity && !call[1].validity) return result;
  for (size_t row = 0; row < call.rows(); ++row) {
    const int nulls = call[0].IsNull(row) + call[1].IsNull(row);
    if (nulls > 0) result.data<uint8_t>()[row] = (nulls == 1) == kDistinct;
  }
  return result;
}

template <bool kWanted>
Column NullTest(Call& call) {
  Column result = call.NewResult();
  std::memset(result.values.data(), 1, call.rows());
  if (call[0].validity) std::memcpy(result.values.data(), call[0].valid(), call.rows());
  if (kWanted) Invert(result.data<uint8_t>(), call.rows());
  return result;
}

uint8_t Not(uint8_t value) noexcept { return value == 0; }

// The constants of an IN list: a few are compared one by one, and more are hashed.
class ConstantSet {
 public:
  explicit ConstantSet(const Expr& call) {
    ColumnBuilder builder(call.arguments[0]->type);
    for (const ExprPtr& item : std::span(call.arguments).subspan(1)) {
      if (!IsLiteral(*item)) continue;
      has_null_ |= item->literal.is_null;
      if (!item->literal.is_null) item->literal.AppendTo(builder);
    }
    values_ = builder.Finish();
    if (values_.size <= kFew) return;
    HashRows({&values_, 1}, values_.size, hashes_);
    slots_.resize(std::bit_ceil(8 * values_.size));
    for (uint32_t i = 0; i < values_.size; ++i) slots_[SlotOf(values_, i, hashes_[i])] = i + 1;
  }

  bool has_null() const { return has_null_; }

  void Find(const Column& sought, uint8_t* found) {
    if (values_.size <= kFew) return FindAmongFew(sought, found);
    HashRows({&sought, 1}, sought.size, sought_hashes_);
    for (size_t row = 0; row < sought.size; ++row) found[row] = slots_[SlotOf(sought, row, sought_hashes_[row])] != 0;
  }

 private:
  static constexpr size_t kFew = 8;

  size_t SlotOf(const Column& column, size_t row, uint64_t hash) const {
    for (size_t slot = hash;; ++slot) {
      const uint32_t number = slots_[slot &= slots_.size() - 1];
      if (number == 0 || (hashes_[number - 1] == hash && SameValue(values_, number - 1, column, row))) return slot;
    }
  }

  void FindAmongFew(const Column& sought, uint8_t* found) {
    const size_t rows = sought.size;
    const Buffer equal(rows);
    std::memset(found, 0, rows);
    repeated_.resize(values_.size);
    for (uint32_t i = 0; i < values_.size && rows > 0; ++i) {
      if (repeated_[i].size < rows) repeated_[i] = values_.Take(std::vector<uint32_t>(rows, i));
      Compare(Test::kEqual, sought, repeated_[i], rows, equal.data<uint8_t>());
      std::transform(found, found + rows, equal.data<uint8_t>(), found, std::bit_or<>());
    }
  }

  Column values_;
  bool has_null_ = false;
  std::vector<Column> repeated_;
  std::vector<uint64_t> hashes_;
  std::vector<uint32_t> slots_;  // A value's row plus one, or 0.
  std::vector<uint64_t> sought_hashes_;
};

// Not found is NULL if the list holds a NULL.
Column In(Call& call) {
  auto& constants = call.State<ConstantSet>(0, call.expr());
  Column result = call.NewResult();
  auto* found = result.data<uint8_t>();
  constants.Find(call[0], found);
  const std::span<const Column> items = call.arguments().subspan(1);
  for (const Column& item : items) {
    const Buffer equal(call.rows());
    Compare(Test::kEqual, call[0], item, call.rows(), equal.data<uint8_t>());
    for (size_t row = 0; row < call.rows(); ++row) found[row] |= equal.data<uint8_t>()[row] & !item.IsNull(row);
  }
  result.validity = call[0].validity;
  const Buffer known = constants.has_null() ? Buffer::Filled(call.rows(), 0) : CommonValidity(items, call.rows());
  for (size_t row = 0; known && row < call.rows(); ++row) {
    if ((found[row] | known.data<uint8_t>()[row]) == 0) call.SetNull(row);
  }
  return result;
}

// `next` where it is better or the only one that is not NULL, and otherwise `best`.
Column Pick(const Column& best, const Column& next, const uint8_t* better) {
  const size_t rows = best.size;
  std::vector<uint32_t> kept(rows);
  std::vector<uint32_t> taken(rows);
  size_t count = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    kept[row - count] = taken[count] = row;
    count += (better[row] | best.IsNull(row)) & !next.IsNull(row);
  }
  if (count == 0 || count == rows) return count == 0 ? best : next;
  kept.resize(rows - count);
  taken.resize(count);
  const Piece pieces[] = {{best.Take(kept), kept}, {next.Take(taken), taken}};
  return Assemble(best.type, rows, pieces);
}

template <bool kGreatest>
Column Extreme(Call& call) {
  Column best = call[0];
  const Buffer better(call.rows());
  for (const Column& next : call.arguments().subspan(1)) {
    Compare(Test::kLess, kGreatest ? best : next, kGreatest ? next : best, call.rows(), better.data<uint8_t>());
    best = Pick(best, next, better.data<uint8_t>());
  }
  return best;
}

Column Raise(Call& call) {
  for (size_t row = 0; row < call.rows(); ++row) {
    if (!call[0].IsNull(row)) call.Fail(row, std::string(call[0].data<Text>()[row].view()));
  }
  return Column::Nulls(call.type(), call.rows());
}

// A constant that the other side's type holds exactly takes that type, so that no row needs a cast.
ExprPtr Narrowed(const ExprPtr& value, const Type& type) {
  const bool same_family = (IsExact(type) && IsExact(value->type)) || (type.is(kDate) && value->type.is(kTimestamp));
  if (!IsLiteral(*value) || !same_family) return value;
  const ExprPtr narrowed = MakeTryCast(value, WithoutOrigin(type));
  return SameExpr(*MakeTryCast(narrowed, value->type), *value) ? narrowed : value;
}

void Comparable(Expr& call) {
  std::vector<ExprPtr>& operands = call.arguments;
  if (operands.size() == 2) operands[0] = Narrowed(operands[0], operands[1]->type);
  for (ExprPtr& operand : std::span(operands).subspan(1)) operand = Narrowed(operand, operands[0]->type);
  Unify(operands, "compare");
}

// For equality alone, a text is read as the other side's type.
void Equatable(Expr& call) {
  const auto is_typed = [](const ExprPtr& operand) { return !CommonType(operand->type, kText); };
  const auto typed = std::ranges::find_if(call.arguments, is_typed);
  for (ExprPtr& operand : call.arguments) {
    if (typed == call.arguments.end() || is_typed(operand) || IsQuotedLiteral(*operand)) continue;
    operand = MakeCast(operand, WithoutOrigin((*typed)->type));
  }
  Comparable(call);
}

void Conditions(Expr& call) {
  std::vector<ExprPtr> operands;
  for (const ExprPtr& operand : call.arguments) {
    if (call.name != "not" && IsCall(*operand, call.name)) {
      operands.insert(operands.end(), operand->arguments.begin(), operand->arguments.end());
    } else {
      operands.push_back(AsCondition(operand));
    }
  }
  call.arguments = std::move(operands);
  if (call.name != "not" && call.arguments.size() == 1) call = Expr(*call.arguments[0]);
}

void Choices(Expr& call) {
  Unify(call.arguments, "choose between");
  call.type = WithoutOrigin(call.arguments[0]->type);
}

void Branches(Expr& call) {
  std::vector<ExprPtr>& parts = call.arguments;
  if (parts.size() % 2 == 0) parts.push_back(MakeLiteral({}));
  std::vector<ExprPtr> results;
  for (size_t i = 1; i < parts.size(); i += 2) results.push_back(parts[i]);
  results.push_back(parts.back());
  Unify(results, "choose between");
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = i % 2 == 0 && i + 1 < parts.size() ? AsCondition(parts[i]) : results[i / 2];
  }
  call.type = WithoutOrigin(results[0]->type);
}

void BranchesOfSubject(Expr& call) {
  const ExprPtr subject = call.arguments[0];
  std::vector<ExprPtr> parts(call.arguments.begin() + 1, call.arguments.end());
  if (parts.size() > 3) CheckRepeatable(*subject, "CASE");
  for (size_t i = 0; i + 1 < parts.size(); i += 2) parts[i] = MakeCall("=", {subject, parts[i]});
  call = *MakeCall("case", std::move(parts));
}

void TypeName(Expr& call) { call = *MakeLiteral(Value::OfText(call.arguments[0]->type.ToString())); }

// clang-format off
constexpr Function kFunctions[] = {
    {"=(any, any) -> bool", "equal; also ==",
     {Comparison<Test::kEqual, false, false>}, 0.5, kNeverFails, kStrict, Equatable},
    {"<>(any, any) -> bool", "not equal; also !=",
     {Comparison<Test::kEqual, false, true>}, 0.5, kNeverFails, kStrict, Equatable},
    {"<(any, any) -> bool", "less", {Comparison<Test::kLess, false, false>}, 0.5, kNeverFails, kStrict, Comparable},
    {"<=(any, any) -> bool", "at most", {Comparison<Test::kLess, true, true>}, 0.5, kNeverFails, kStrict, Comparable},
    {">(any, any) -> bool", "greater", {Comparison<Test::kLess, true, false>}, 0.5, kNeverFails, kStrict, Comparable},
    {">=(any, any) -> bool", "at least", {Comparison<Test::kLess, false, true>}, 0.5, kNeverFails, kStrict, Comparable},
    {"is_distinct_from(any, any) -> bool", "a IS DISTINCT FROM b: <> with NULL as a value",
     {Distinctness<true>}, 1, kNeverFails, kSeesNulls, Equatable},
    {"is_not_distinct_from(any, any) -> bool", "a IS NOT DISTINCT FROM b: = with NULL as a value",
     {Distinctness<false>}, 1, kNeverFails, kSeesNulls, Equatable},
    {"between(any, any, any) = $1 >= $2 and $1 <= $3", "x BETWEEN a AND b, both included"},
    {"in(any, any, any...) -> bool", "x IN (a, b, ...)", {In}, 2, kNeverFails, kSeesNulls | kReadsLiterals, Equatable},
    {"is_null(any) -> bool", "x IS NULL", {NullTest<true>}, 0.1, kNeverFails, kSeesNulls},
    {"is_not_null(any) -> bool", "x IS NOT NULL", {NullTest<false>}, 0.1, kNeverFails, kSeesNulls},
    {"is_true(any) = cast($1 as bool) is not distinct from true", "x IS TRUE"},
    {"is_false(any) = cast($1 as bool) is not distinct from false", "x IS FALSE"},
    {"not(any) -> bool", "NOT x", kPerRow<Not>, 0.1, kNeverFails, kInjective, Conditions},
    {"and(any, any...) -> bool", "a AND b; b is not computed where a is false",
     {}, 0.2, kNeverFails, kSeesNulls, Conditions},
    {"or(any, any...) -> bool", "a OR b; b is not computed where a is true",
     {}, 0.2, kNeverFails, kSeesNulls, Conditions},
    {"case(any, any, any...) -> ?", "CASE WHEN c THEN a ... ELSE b END", {}, 3, kNeverFails, kSeesNulls, Branches},
    {"case_of(any, any, any, any...) -> ?", "CASE x WHEN v THEN a ... ELSE b END",
     {}, 0, kNeverFails, kSeesNulls, BranchesOfSubject},
    {"if iif(any, any, any) = case when $1 then $2 else $3 end", "the second if the first is true, else the third"},
    {"coalesce ifnull nvl(any, any...) -> ?", "the first that is not NULL", {}, 1, kNeverFails, kSeesNulls, Choices},
    {"nullif(any, any) = case when $1 = $2 then null else $1 end", "NULL if both are equal, else the first"},
    {"greatest(any, any...) -> ?", "the largest, skipping NULLs", {Extreme<true>}, 2, kNeverFails, kSeesNulls, Choices},
    {"least(any, any...) -> ?", "the smallest, skipping NULLs", {Extreme<false>}, 2, kNeverFails, kSeesNulls, Choices},
    {"try(any) -> $1", "NULL where the argument would fail its row", {}, 0, kNeverFails, kSeesNulls},
    {"error(text) -> ?", "fails the row with this reason", {Raise}, 1, MayFail},
    {"typeof(any) -> text", "the name of the type", {}, 0, kNeverFails, kSeesNulls, TypeName},
};
// clang-format on

}  // namespace

Family LogicFunctions() { return kFunctions; }

}  // namespace sluice::expr
