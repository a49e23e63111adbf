// The steps that users write in YAML. Each is defined in the file of its activity, and has a row in steps.cpp.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/activity/relation.h"
#include "common/base/option.h"

namespace sluice {

// Thrown in place of a Mistake that only follows from one that has been reported.
struct FollowingMistake : std::exception {};

// What a step is bound in. Every method throws a Mistake that points into the option that it was given.
class StepContext {
 public:
  virtual ~StepContext() = default;

  virtual Draft& draft() = 0;
  virtual Relation Dataset(const Option& name) = 0;
  // Binds a list of steps.
  virtual void Apply(const Option& steps, Relation& relation) = 0;
  // Runs a part of a step. If it throws, reports the mistake and returns false, so that the next part is still bound.
  virtual bool Attempt(Location location, const std::function<void()>& part) = 0;
  virtual int64_t now_microseconds() const = 0;

  // The place in `relation.columns` of the column that an option names.
  size_t Find(const Relation& relation, const Option& name, std::string_view owner = {}) const;
  // The same for a map item's key.
  size_t FindKey(const Relation& relation, const Option& item) const;
  const ColumnRef& Column(const Relation& relation, const Option& name, std::string_view owner = {}) const;
  // One name or a list, without repeats.
  Layout Columns(const Relation& relation, const Option& names, std::string_view owner = {});
  // `[a, b]` or `{left_name: right_name}`, as pairs whose types can be compared.
  std::vector<std::pair<ColumnRef, ColumnRef>> Keys(const Relation& left, const Relation& right, const Option& keys,
                                                    std::string_view right_name);

  // These say what to type where YAML has taken an expression's quotes.
  ExprPtr BindValue(const Option& expression, const Scope& scope) const;
  ExprPtr BindTest(const Option& condition, const Scope& scope) const;
  // `intercept` is as in Scope.
  Scope ScopeOf(const Relation& relation, std::function<ExprPtr(const Syntax&)> intercept = {}) const;
  // As ScopeOf, and a call with OVER adds its activity to the relation.
  Scope WindowScopeOf(Relation& relation);
  // Binds "a desc", or a list of such, and computes the keys that are not columns.
  Order SortKeys(Relation& relation, const Option& keys);

  // Runs `part` for each item, and afterwards throws a FollowingMistake if any failed.
  void ForEach(std::span<const Option> items, const std::function<void(const Option&)>& part);
};

// A column that could not be bound. It stays in the relation so that its uses are not reported as well.
ColumnRef UnboundColumn(std::string name);
// Stands for a relation that could not be bound, and so may have any column.
Relation UnboundRelation();
bool IsBound(const Relation& relation);
// Throws a FollowingMistake unless it is.
void RequireBound(const Relation& relation);

std::vector<std::string> NamesOf(const Layout& columns);

// Puts the column in place of the one that has its name, or else at the end.
void SetColumn(Relation& relation, ColumnRef column);

// Throws unless the name is new among the columns, in any letter case.
void RequireNewName(const Layout& columns, const std::string& name, Location location, std::string_view advice);

// The rows of option tables that several steps share.
inline constexpr OptionSpec kWithOption{"with", OptionSpec::Shape::kText, "The other dataset.", {}, true};
inline constexpr OptionSpec kOnOption{
    "on", OptionSpec::Shape::kAny, "Key columns, as a list or as a map from left names to right names.", {}, true};
inline constexpr OptionSpec kOnFailOption{"on_fail", OptionSpec::Shape::kChoice,
                                          "What becomes of a row that fails; reject by default.", "drop|reject|fail"};
OnFail OnFailOf(const Option& options);

struct Step {
  std::string_view name;
  std::string_view help;
  // A map given to the step has been checked against these, unless there are none.
  std::span<const OptionSpec> options;
  void (*bind)(StepContext& context, Relation& relation, const Option& option) = nullptr;
  bool short_form = false;     // Whether it takes something other than a map of its options.
  bool keeps_columns = false;  // If so, later steps can still be checked after a mistake in this one.
};

std::span<const Step* const> Steps();

}  // namespace sluice
