#include "master/sql/catalog.h"

#include "common/expr/function.h"

namespace sluice::sql {

ExprPtr Variables::TryBind(const Syntax& syntax) {
  if (syntax.kind == Syntax::Kind::kParameter) return Parameter({syntax.name, syntax.location});
  if (syntax.kind == Syntax::Kind::kCall && syntax.name == "getvariable" && syntax.arguments.size() == 1) {
    return Parameter({Constant(*syntax.arguments[0], TypeKind::kText).text, syntax.location});
  }
  if (syntax.kind != Syntax::Kind::kLiteral || syntax.literal.text.find("${") == std::string::npos) return nullptr;
  return MakeLiteral(Value::OfText(Filled(syntax.literal.text, syntax.location)));
}

Scope Variables::ConstantScope() {
  return {.now_microseconds = now_microseconds(), .intercept = [this](const Syntax& node) { return TryBind(node); }};
}

Value Variables::Constant(const Syntax& syntax) {
  const ExprPtr value = Bind(syntax, ConstantScope());
  if (!expr::IsLiteral(*value)) throw Mistake(syntax.location, "this must be a constant that can be computed");
  return value->literal;
}

Value Variables::Constant(const Syntax& syntax, const Type& type) {
  const ExprPtr written = MakeLiteral(Constant(syntax));
  const ExprPtr value = MakeCast(written, type);
  if (!expr::IsLiteral(*value)) throw Mistake(syntax.location, Format("{} is no {}", ToSql(*written), type.ToString()));
  return value->literal;
}

}  // namespace sluice::sql
