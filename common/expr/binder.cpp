#include "common/expr/binder.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/expr/aggregates.h"
#include "common/expr/coercion.h"
#include "common/expr/function.h"
#include "common/expr/tokens.h"

namespace sluice {
namespace {

using Path = std::span<const std::string>;

struct Clock {
  std::string_view name;
  TypeKind type;
};

// clang-format off
constexpr Clock kClocks[] = {
    {"now", TypeKind::kTimestampTz}, {"current_timestamp", TypeKind::kTimestampTz},
    {"get_current_timestamp", TypeKind::kTimestampTz}, {"transaction_timestamp", TypeKind::kTimestampTz},
    {"localtimestamp", TypeKind::kTimestamp}, {"current_date", TypeKind::kDate}, {"today", TypeKind::kDate},
    {"current_time", TypeKind::kTime}, {"localtime", TypeKind::kTime},
};
// clang-format on

ExprPtr TryClock(std::string_view name, const Scope& scope) {
  for (const Clock& clock : kClocks) {
    if (!EqualsIgnoreCase(name, clock.name)) continue;
    return MakeCast(MakeLiteral(Value::Integer(TypeKind::kTimestampTz, scope.now_microseconds)), clock.type);
  }
  return nullptr;
}

// Among the tables called `table`, or among all. An exact match wins over those that differ in letter case.
const ColumnRef* FindColumn(const Scope& scope, const std::string* table, const std::string& name) {
  for (const bool exact : {true, false}) {
    const ColumnRef* found = nullptr;
    for (const ScopeTable& candidate : scope.tables) {
      if (table != nullptr && !EqualsIgnoreCase(candidate.name, *table)) continue;
      for (const ColumnRef& column : candidate.columns) {
        if (exact ? column.name != name : !EqualsIgnoreCase(column.name, name)) continue;
        if (found != nullptr && found->id != column.id) {
          const std::string prefix = candidate.name.empty() ? "" : SqlName(candidate.name) + ".";
          Throw(ErrorKind::kUsage, "{} could be more than one column; say which, as in {}{}", Quoted(name), prefix,
                SqlName(column.name));
        }
        found = &column;
      }
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

ExprPtr WithFields(const ColumnRef& column, Path fields) {
  ExprPtr value = MakeColumn(column);
  for (const std::string& field : fields)
    value = MakeCall("struct_extract", {value, MakeLiteral(Value::OfText(field))});
  return value;
}

ExprPtr FindPath(Path path, const Scope& scope) {
  if (path.size() > 1) {
    if (const ColumnRef* column = FindColumn(scope, &path[0], path[1])) return WithFields(*column, path.subspan(2));
    // A header such as "user.id".
    if (const ColumnRef* column = FindColumn(scope, nullptr, Join(path, "."))) return MakeColumn(*column);
  }
  const ColumnRef* column = FindColumn(scope, nullptr, path[0]);
  return column == nullptr ? nullptr : WithFields(*column, path.subspan(1));
}

[[noreturn]] void FailUnknownColumn(Path path, const Scope& scope) {
  const auto is_named = [&](const ScopeTable& table) { return EqualsIgnoreCase(table.name, path[0]); };
  const bool qualified = path.size() > 1 && std::ranges::any_of(scope.tables, is_named);
  std::vector<std::string> names;
  for (const ScopeTable& table : scope.tables) {
    if (qualified && !is_named(table)) continue;
    for (const ColumnRef& column : table.columns) names.push_back(column.name);
  }
  const std::string& name = path[qualified ? 1 : 0];
  Throw(ErrorKind::kUsage, "unknown column {}{}", Quoted(name), names.empty() ? "" : DidYouMean(name, names));
}

// Gives an error that has no place yet the place of `syntax`.
template <typename Action>
ExprPtr At(const Syntax& syntax, const Action& action) {
  try {
    return action();
  } catch (const Mistake&) {
    throw;
  } catch (const Error& error) {
    throw Mistake(syntax.location, error.what());
  }
}

class Binder {
 public:
  explicit Binder(const Scope& scope) : scope_(scope) {}

  ExprPtr Node(const Syntax& syntax) {
    return At(syntax, [&] {
      if (ExprPtr parameter = TryLambdaParameter(syntax)) return parameter;
      ExprPtr taken = scope_.intercept ? scope_.intercept(syntax) : nullptr;
      return taken ? taken : Plain(syntax);
    });
  }

 private:
  ExprPtr Plain(const Syntax& syntax) {
    switch (syntax.kind) {
      case Syntax::Kind::kLiteral:
        return MakeLiteral(syntax.literal);
      case Syntax::Kind::kName:
        return Name(syntax.path);
      case Syntax::Kind::kCall:
        return Call(syntax);
      case Syntax::Kind::kCast:
        return Cast(syntax);
      case Syntax::Kind::kParameter:
        Throw(ErrorKind::kUsage, "write the parameter as ${{{}}}", syntax.name);
      default:
        Throw(ErrorKind::kUsage, "a subquery cannot stand here");
    }
  }

  ExprPtr Name(Path path) {
    if (ExprPtr column = FindPath(path, scope_)) return column;
    const bool is_keyword =
        path.size() == 1 && !EqualsIgnoreCase(path[0], "now") && !EqualsIgnoreCase(path[0], "today");
    if (ExprPtr clock = is_keyword ? TryClock(path[0], scope_) : nullptr) return clock;
    FailUnknownColumn(path, scope_);
  }

  ExprPtr Cast(const Syntax& syntax) {
    const ExprPtr value = Node(*syntax.arguments[0]);
    if (syntax.name == "literal") return expr::Coerce(value, syntax.type);
    return syntax.name == "cast" ? MakeCast(value, syntax.type) : MakeTryCast(value, syntax.type);
  }

  ExprPtr Call(const Syntax& syntax) {
    if (syntax.window) Throw(ErrorKind::kUsage, "a window function cannot stand here; derive it as a column first");
    if (IsAggregateCall(syntax)) {
      Throw(ErrorKind::kUsage, "{} is an aggregate function and cannot stand here; use it in an aggregate's values",
            syntax.name);
    }
    if (syntax.distinct || syntax.filter || !syntax.order.empty() || syntax.ignore_nulls) {
      Throw(ErrorKind::kUsage, "{} is not an aggregate function, so it takes no DISTINCT, FILTER or ORDER BY",
            syntax.name);
    }
    if (ExprPtr clock = syntax.arguments.empty() ? TryClock(syntax.name, scope_) : nullptr) return clock;
    std::vector<ExprPtr> arguments;
    for (const SyntaxPtr& argument : syntax.arguments) {
      if (argument->kind == Syntax::Kind::kCall && argument->name == "lambda" && arguments.size() == 1) {
        AppendLambda(*argument, arguments);
      } else {
        arguments.push_back(Node(*argument));
      }
    }
    if (syntax.name == "age" && arguments.size() == 1) arguments.insert(arguments.begin(), TryClock("today", scope_));
    return MakeCall(syntax.name, std::move(arguments));
  }

  // After the list come the parameter, as a column, and the body.
  void AppendLambda(const Syntax& lambda, std::vector<ExprPtr>& arguments) {
    const Type& list = arguments[0]->type;
    if (lambda.arguments.size() != 2 || lambda.arguments[0]->kind != Syntax::Kind::kName ||
        !(list.is(TypeKind::kList) || list.is(TypeKind::kNull))) {
      Throw(ErrorKind::kUsage, "a lambda must follow a list, as in list_transform(prices, x -> x * 2)");
    }
    const ColumnId id = expr::kFirstLambdaColumn + parameters_.size();
    parameters_.push_back({id, lambda.arguments[0]->path[0], list.is(TypeKind::kList) ? list.element() : list});
    arguments.push_back(MakeColumn(parameters_.back()));
    arguments.push_back(Node(*lambda.arguments[1]));
    parameters_.pop_back();
  }

  ExprPtr TryLambdaParameter(const Syntax& syntax) const {
    for (size_t i = parameters_.size(); syntax.kind == Syntax::Kind::kName && i-- > 0;) {
      if (!EqualsIgnoreCase(parameters_[i].name, syntax.path[0])) continue;
      return WithFields(parameters_[i], Path(syntax.path).subspan(1));
    }
    return nullptr;
  }

  const Scope& scope_;
  Layout parameters_;  // Of the lambdas around the node being bound.
};

}  // namespace

ExprPtr Bind(const Syntax& syntax, const Scope& scope) {
  return At(syntax, [&] {
    ExprPtr bound = Binder(scope).Node(syntax);
    expr::CheckSize(*bound);
    return bound;
  });
}

ExprPtr BindCondition(const Syntax& syntax, const Scope& scope) {
  return At(syntax, [&] { return expr::AsCondition(Bind(syntax, scope)); });
}

ExprPtr TryBindName(const Syntax& name, const Scope& scope) {
  return At(name, [&] { return FindPath(name.path, scope); });
}

}  // namespace sluice
