#include "common/expr/parser.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice {
namespace {

using Operands = std::vector<SyntaxPtr>;

// From the loosest to the tightest.
enum Precedence : uint8_t {
  kAny,
  kOr,
  kAnd,
  kNot,
  kIs,
  kCompare,
  kMatch,
  kOther,
  kSum,
  kProduct,
  kPower,
  kZone,
  kSign
};

struct Infix {
  std::string_view words;
  Precedence precedence;
  std::string_view function;
  bool negated = false;
};

// clang-format off
constexpr Infix kInfixes[] = {
    {"or", kOr, "or"}, {"and", kAnd, "and"},
    {"is distinct from", kIs, "is_distinct_from"}, {"is not distinct from", kIs, "is_not_distinct_from"},
    {"=", kCompare, "="}, {"==", kCompare, "="}, {"<>", kCompare, "<>"}, {"!=", kCompare, "<>"},
    {"<", kCompare, "<"}, {"<=", kCompare, "<="}, {">", kCompare, ">"}, {">=", kCompare, ">="},
    {"between", kMatch, "between"}, {"not between", kMatch, "between", true},
    {"in", kMatch, "in"}, {"not in", kMatch, "in", true},
    {"like", kMatch, "like"}, {"not like", kMatch, "like", true},
    {"ilike", kMatch, "ilike"}, {"not ilike", kMatch, "ilike", true},
    {"similar to", kMatch, "regexp_full_match"}, {"not similar to", kMatch, "regexp_full_match", true},
    {"~~", kOther, "like"}, {"!~~", kOther, "like", true}, {"~~*", kOther, "ilike"}, {"!~~*", kOther, "ilike", true},
    {"~", kOther, "regexp_full_match"}, {"!~", kOther, "regexp_full_match", true}, {"^@", kOther, "starts_with"},
    {"||", kOther, "||"}, {"->", kOther, "json_extract"}, {"->>", kOther, "json_extract_string"},
    {"&", kOther, "&"}, {"|", kOther, "|"}, {"<<", kOther, "<<"}, {">>", kOther, ">>"},
    {"+", kSum, "+"}, {"-", kSum, "-"},
    {"*", kProduct, "*"}, {"/", kProduct, "/"}, {"//", kProduct, "//"}, {"%", kProduct, "%"},
    {"^", kPower, "pow"}, {"**", kPower, "pow"}, {"at time zone", kZone, "at_time_zone"},
};

// Tests that follow their operand.
constexpr Infix kTests[] = {
    {"is null", kIs, "is_null"}, {"isnull", kIs, "is_null"}, {"is unknown", kIs, "is_null"},
    {"is not null", kIs, "is_not_null"}, {"notnull", kIs, "is_not_null"}, {"is not unknown", kIs, "is_not_null"},
    {"is true", kIs, "is_true"}, {"is not true", kIs, "is_true", true},
    {"is false", kIs, "is_false"}, {"is not false", kIs, "is_false", true},
};

constexpr std::string_view kIntervalUnits[] = {
    "year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond", "decade"};

// Here "x -> ..." is a function of x, and no JSON operator.
constexpr std::string_view kLambdaTakers[] = {
    "list_transform", "array_transform", "list_apply", "array_apply", "apply", "list_filter", "array_filter", "filter"};
// clang-format on

[[noreturn]] void TooDeep(Location location) {
  throw Mistake(location, Format("this expression nests more than {} deep; derive a part of it as a column first",
                                 kMaxExpressionDepth));
}

SyntaxPtr Seal(Syntax node) {
  for (const SyntaxPtr& argument : node.arguments) node.height = std::max(node.height, argument->height + 1);
  if (node.height > kMaxExpressionDepth) TooDeep(node.location);
  return std::make_shared<const Syntax>(std::move(node));
}

SyntaxPtr Literal(Location location, Value value) { return Seal({.location = location, .literal = std::move(value)}); }

SyntaxPtr Call(Location location, std::string_view name, Operands arguments) {
  return Seal({.kind = Syntax::Kind::kCall, .location = location, .name{name}, .arguments = std::move(arguments)});
}

SyntaxPtr Cast(Location location, std::string_view name, SyntaxPtr value, Type type) {
  return Seal({.kind = Syntax::Kind::kCast,
               .location = location,
               .name{name},
               .type = std::move(type),
               .arguments{std::move(value)}});
}

SyntaxPtr Name(Location location, std::vector<std::string> path) {
  return Seal({.kind = Syntax::Kind::kName, .location = location, .path = std::move(path)});
}

}  // namespace

// Precedence climbing.
class ExpressionParser::Grammar {
 public:
  explicit Grammar(ExpressionParser& parser) : parser_(parser), tokens_(parser.tokens_) {
    if (parser_.depth_ >= kMaxExpressionDepth) TooDeep(here());
    ++parser_.depth_;
  }
  Grammar(const Grammar&) = delete;
  ~Grammar() { --parser_.depth_; }

  // An expression whose operators all bind tighter than `floor`.
  SyntaxPtr Climb(Precedence floor) {
    SyntaxPtr left = Prefixed();
    while (true) {
      const Location location = here();
      const Infix* found = AcceptOneOf(kTests, floor);
      if (found != nullptr) {
        left = Call(location, found->function, {left});
      } else if ((found = AcceptOneOf(kInfixes, floor)) != nullptr) {
        left = Continue(location, *found, left);
      } else {
        return left;
      }
      if (found->negated) left = Call(location, "not", {left});
    }
  }

 private:
  Location here() const { return tokens_.Peek().location; }
  SyntaxPtr Operand(Precedence floor = kAny) { return Grammar(parser_).Climb(floor); }

  SyntaxPtr Closed(SyntaxPtr node, std::string_view closer = ")") {
    tokens_.Expect(closer);
    return node;
  }

  const Infix* AcceptOneOf(std::span<const Infix> table, Precedence floor) {
    for (const Infix& infix : table) {
      if (infix.precedence > floor && tokens_.Accept(infix.words)) return &infix;
    }
    return nullptr;
  }

  SyntaxPtr Continue(Location location, const Infix& infix, const SyntaxPtr& left) {
    if (infix.function == "in") return In(location, left);
    const bool quantified = tokens_.Peek().Is("any") || tokens_.Peek().Is("some") || tokens_.Peek().Is("all");
    if (infix.precedence == kCompare && quantified && AtSubquery(1)) return Quantified(location, infix.function, left);
    if (infix.function == "=" && (tokens_.Accept("any") || tokens_.Accept("some"))) return Any(location, left);
    Operands operands = {left, Operand(infix.precedence)};
    if (infix.function == "between") {
      tokens_.Expect("and");
      operands.push_back(Operand(infix.precedence));
    } else if (infix.function.ends_with("like") && tokens_.Accept("escape")) {
      operands.push_back(Operand(infix.precedence));
    } else if (infix.function == "and" || infix.function == "or" || infix.function == "||") {
      while (tokens_.Accept(infix.words)) operands.push_back(Operand(infix.precedence));
    }
    return Call(location, infix.function, std::move(operands));
  }

  // x < ALL (...) is NOT x >= ANY (...).
  SyntaxPtr Quantified(Location location, std::string_view comparison, const SyntaxPtr& sought) {
    constexpr std::string_view kOpposites[] = {"=", "<>", "<", ">=", ">", "<="};
    const bool all = tokens_.Next().Is("all");
    const auto place = static_cast<size_t>(std::ranges::find(kOpposites, comparison) - kOpposites);
    Syntax any = *Query(location, "in", {sought});
    any.path = {std::string(kOpposites[all ? place ^ 1 : place])};
    return all ? Call(location, "not", {Seal(std::move(any))}) : Seal(std::move(any));
  }

  SyntaxPtr Any(Location location, const SyntaxPtr& sought) {
    return Call(location, "list_contains", {Postfixed(), sought});
  }

  SyntaxPtr In(Location location, const SyntaxPtr& sought) {
    if (AtSubquery()) return Query(location, "in", {sought});
    if (!tokens_.Accept("(")) return Call(location, "contains", {Operand(kMatch), sought});
    Operands operands = {sought, Operand()};
    while (tokens_.Accept(",") && !tokens_.Peek().Is(")")) operands.push_back(Operand());
    return Closed(Call(location, "in", std::move(operands)));
  }

  bool AtSubquery(size_t ahead = 0) const {
    const Token& word = tokens_.Peek(ahead + 1);
    return tokens_.Peek(ahead).Is("(") && (word.Is("select") || word.Is("with") || word.Is("from") ||
                                           (word.Is("values") && tokens_.Peek(ahead + 2).Is("(")));
  }

  SyntaxPtr Query(Location location, std::string_view use, Operands operands) {
    tokens_.Expect("(");
    if (!parser_.parse_subquery_) throw Mistake(here(), "a subquery cannot stand here; use a join, a lookup or sql");
    return Closed(Seal({.kind = Syntax::Kind::kSubquery,
                        .location = location,
                        .name{use},
                        .arguments = std::move(operands),
                        .subquery = parser_.parse_subquery_()}));
  }

  SyntaxPtr Prefixed() {
    const Location location = here();
    if (tokens_.Accept("not")) return Call(location, "not", {Operand(kNot)});
    if (tokens_.Accept("-")) return Call(location, "negate", {Operand(kSign)});
    if (tokens_.Accept("~")) return Call(location, "bit_not", {Operand(kOther)});
    if (tokens_.Accept("+")) return Operand(kSign);
    return Postfixed();
  }

  SyntaxPtr Postfixed() {
    SyntaxPtr value = Primary();
    while (true) {
      const Location location = here();
      if (tokens_.Accept("::")) {
        value = Cast(location, "cast", value, ParseType(tokens_));
      } else if (tokens_.Accept("[")) {
        value = Closed(Subscript(location, value), "]");
      } else if (AtMember()) {
        tokens_.Next();
        value = tokens_.Peek(1).Is("(") ? Function({value}) : Call(location, "struct_extract", {value, Key()});
      } else {
        return value;
      }
    }
  }

  bool AtMember() const {
    const Token::Kind kind = tokens_.Peek(1).kind;
    return tokens_.Peek().Is(".") && (kind == Token::Kind::kWord || kind == Token::Kind::kQuotedName);
  }

  SyntaxPtr Key() {
    if (tokens_.Peek().kind > Token::Kind::kString) tokens_.FailExpected("a name");
    const Token& token = tokens_.Next();
    return Literal(token.location, Value::OfText(token.text));
  }

  SyntaxPtr Subscript(Location location, const SyntaxPtr& value) {
    const auto bound = [&](std::string_view absent_before, int otherwise) {
      return tokens_.Peek().Is(absent_before) ? Literal(location, Value::Integer(TypeKind::kInt, otherwise))
                                              : Operand();
    };
    const SyntaxPtr first = bound(":", 1);
    if (!tokens_.Accept(":")) return Call(location, "array_extract", {value, first});
    return Call(location, "array_slice", {value, first, bound("]", -1)});
  }

  SyntaxPtr Primary() {
    const Token& token = tokens_.Peek();
    switch (token.kind) {
      case Token::Kind::kNumber:
        return Literal(token.location, ParseNumber(tokens_.Next()));
      case Token::Kind::kString:
        return Key();
      case Token::Kind::kParameter:
        return Seal({.kind = Syntax::Kind::kParameter, .location = token.location, .name = tokens_.Next().text});
      case Token::Kind::kWord:
        return Worded();
      case Token::Kind::kQuotedName:
        return Path();
      default:
        return Bracketed();
    }
  }

  SyntaxPtr Bracketed() {
    const Location location = here();
    if (AtSubquery()) return Query(location, "scalar", {});
    if (tokens_.Accept("[")) return Closed(Call(location, "list_value", ItemsBefore("]")), "]");
    if (tokens_.Accept("{")) return Closed(Struct(location, ":"), "}");
    if (!tokens_.Accept("(")) tokens_.FailExpected("a value");
    Operands items = parser_.ParseExpressions();
    return Closed(items.size() == 1 ? items[0] : Call(location, "row", items));
  }

  Operands ItemsBefore(std::string_view closer) {
    Operands items;
    while (!tokens_.Peek().Is(closer)) {
      items.push_back(Operand());
      if (!tokens_.Accept(",")) break;
    }
    return items;
  }

  SyntaxPtr Struct(Location location, std::string_view separator) {
    Operands operands;
    do {
      operands.push_back(Key());
      tokens_.Expect(separator);
      operands.push_back(Operand());
    } while (tokens_.Accept(","));
    return Call(location, "named_struct", std::move(operands));
  }

  SyntaxPtr Worded() {
    const Token& word = tokens_.Peek();
    const Location location = word.location;
    if (tokens_.Accept("null")) return Literal(location, {});
    if (tokens_.Accept("true") || tokens_.Accept("false")) return Literal(location, Value::Bool(word.Is("true")));
    if (tokens_.Accept("case")) return Closed(Case(location), "end");
    if (word.Is("array") && tokens_.Peek(1).Is("[") && tokens_.Accept("array")) return Bracketed();
    if (word.Is("exists") && tokens_.Peek(1).Is("(") && tokens_.Accept("exists")) return Query(location, "exists", {});
    if (SyntaxPtr interval = TryInterval()) return interval;
    if (AtTypedLiteral(tokens_)) {
      Type type = ParseType(tokens_);
      return Cast(location, "literal", Key(), std::move(type));
    }
    if (SyntaxPtr special = TrySpecialFunction()) return Closed(special);
    const bool callable = word.IsName() || word.Is("left") || word.Is("right") || word.Is("like") || word.Is("ilike");
    if (callable && tokens_.Peek(1).Is("(")) return Function({});
    if (word.IsName()) return Path();
    throw Mistake(location, Format("expected a value, but found the keyword {}; if it is a column, write \"{}\"",
                                   Quoted(word.text), word.text));
  }

  SyntaxPtr Path() {
    const Location location = here();
    std::vector<std::string> path = {tokens_.Next().text};
    while (AtMember() && !tokens_.Peek(2).Is("(")) {
      tokens_.Next();
      path.push_back(tokens_.Next().text);
    }
    return Name(location, std::move(path));
  }

  SyntaxPtr Case(Location location) {
    const SyntaxPtr subject = tokens_.Peek().Is("when") ? nullptr : Operand();
    Operands operands;
    if (subject) operands.push_back(subject);
    tokens_.Expect("when");
    do {
      operands.push_back(Operand());
      tokens_.Expect("then");
      operands.push_back(Operand());
    } while (tokens_.Accept("when"));
    if (tokens_.Accept("else")) operands.push_back(Operand());
    return Call(location, subject ? "case_of" : "case", std::move(operands));
  }

  // The function that makes an interval of the unit named by this token, or nothing.
  static std::string IntervalMaker(const Token& token) {
    for (const std::string_view unit : kIntervalUnits) {
      if (token.Is(unit) || token.Is(Format("{}s", unit))) return Format("to_{}s", unit);
    }
    return {};
  }

  // INTERVAL 3 DAY, INTERVAL '3' DAY or INTERVAL (n) DAY. The form without a unit is a typed literal.
  SyntaxPtr TryInterval() {
    if (!tokens_.Peek().Is("interval")) return nullptr;
    const Token& amount = tokens_.Peek(1);
    const bool negative = amount.Is("-") && !IntervalMaker(tokens_.Peek(3)).empty();
    const bool quoted = amount.kind == Token::Kind::kString && !IntervalMaker(tokens_.Peek(2)).empty();
    const bool plain = amount.kind == Token::Kind::kNumber || amount.kind == Token::Kind::kParameter;
    if (!negative && !quoted && !plain && !amount.Is("(")) return nullptr;
    const Location location = tokens_.Next().location;
    const SyntaxPtr count = Operand(kSign);
    const std::string maker = IntervalMaker(tokens_.Peek());
    if (maker.empty()) tokens_.FailExpected("a unit such as day or month");
    tokens_.Next();
    return Call(location, maker, {count});
  }

  // Functions with keywords among their arguments. Stops before the closing parenthesis.
  SyntaxPtr TrySpecialFunction() {
    const Token& word = tokens_.Peek();
    const Location location = word.location;
    if (tokens_.Accept("cast (") || tokens_.Accept("try_cast (")) {
      const SyntaxPtr value = Closed(Operand(), "as");
      return Cast(location, AsciiLower(word.text), value, ParseType(tokens_));
    }
    if (tokens_.Accept("extract (")) return Call(location, "date_part", {Closed(Key(), "from"), Operand()});
    if (tokens_.Accept("position (")) {
      const SyntaxPtr sought = Closed(Operand(kMatch), "in");
      return Call(location, "strpos", {Operand(), sought});
    }
    if (tokens_.Accept("substring (")) return Substring(location);
    if (tokens_.Accept("trim (")) return Trimming(location);
    if (tokens_.Accept("struct_pack (")) return Struct(location, ":=");
    return nullptr;
  }

  SyntaxPtr Substring(Location location) {
    Operands operands = {Operand()};
    const bool has_start = tokens_.Accept("from") || tokens_.Accept(",");
    operands.push_back(has_start ? Operand() : Literal(location, Value::Integer(TypeKind::kInt, 1)));
    if (tokens_.Accept("for") || tokens_.Accept(",")) operands.push_back(Operand());
    return Call(location, "substring", std::move(operands));
  }

  SyntaxPtr Trimming(Location location) {
    const std::string_view name = tokens_.Accept("leading") ? "ltrim" : tokens_.Accept("trailing") ? "rtrim" : "trim";
    tokens_.Accept("both");
    tokens_.Accept("from");
    Operands operands = parser_.ParseExpressions();
    if (tokens_.Accept("from")) operands.insert(operands.begin(), Operand());
    return Call(location, name, std::move(operands));
  }

  // At the name. `operands` holds the value before the dot in status.lower().
  SyntaxPtr Function(Operands operands) {
    Syntax call{.kind = Syntax::Kind::kCall, .location = here(), .arguments = std::move(operands)};
    call.name = AsciiLower(tokens_.Next().text);
    tokens_.Expect("(");
    call.distinct = tokens_.Accept("distinct");
    tokens_.Accept("all");
    if (!(call.name == "count" && tokens_.Accept("*")) && !tokens_.Peek().Is(")")) {
      do {
        call.arguments.push_back(Argument(call));
      } while (tokens_.Accept(","));
    }
    if (tokens_.Accept("order by")) call.order = parser_.ParseSortKeys();
    call.ignore_nulls = !tokens_.Accept("respect nulls") && tokens_.Accept("ignore nulls");
    tokens_.Expect(")");
    CallClauses(call);
    return Seal(std::move(call));
  }

  SyntaxPtr Argument(const Syntax& call) {
    if (call.arguments.empty() || std::ranges::count(kLambdaTakers, call.name) == 0) return Operand();
    const Location location = here();
    const bool keyword = tokens_.Accept("lambda");
    const SyntaxPtr parameter = Name(location, {tokens_.ExpectName()});
    tokens_.Expect(keyword ? ":" : "->");
    return Call(location, "lambda", {parameter, Operand()});
  }

  void CallClauses(Syntax& call) {
    if (tokens_.Accept("within group ( order by")) {
      call.order = {parser_.ParseSortKey()};
      if (call.name.starts_with("percentile_") || call.name == "mode") {
        call.arguments.insert(call.arguments.begin(), call.order[0].value);
      }
      tokens_.Expect(")");
    }
    if (tokens_.Accept("filter (")) {
      tokens_.Accept("where");
      call.filter = Closed(Operand());
    }
    if (tokens_.Accept("ignore nulls")) call.ignore_nulls = true;
    if (tokens_.Accept("over")) call.window = parser_.ParseWindow();
  }

  ExpressionParser& parser_;
  TokenStream& tokens_;
};

SyntaxPtr ExpressionParser::ParseExpression() { return Grammar(*this).Climb(kAny); }

std::vector<SyntaxPtr> ExpressionParser::ParseExpressions() {
  Operands items = {ParseExpression()};
  while (tokens_.Accept(",")) items.push_back(ParseExpression());
  return items;
}

SortSyntax ExpressionParser::ParseSortKey() {
  SortSyntax key{ParseExpression()};
  key.descending = !tokens_.Accept("asc") && tokens_.Accept("desc");
  key.nulls_first = !tokens_.Accept("nulls last") && tokens_.Accept("nulls first");
  return key;
}

std::vector<SortSyntax> ExpressionParser::ParseSortKeys() {
  std::vector<SortSyntax> keys = {ParseSortKey()};
  while (tokens_.Accept(",")) keys.push_back(ParseSortKey());
  return keys;
}

namespace {

FrameBoundSyntax ParseFrameBound(ExpressionParser& parser, TokenStream& tokens) {
  using enum FrameBoundSyntax::Kind;
  if (tokens.Accept("unbounded preceding")) return {kUnboundedPreceding};
  if (tokens.Accept("unbounded following")) return {kUnboundedFollowing};
  if (tokens.Accept("current row")) return {kCurrentRow};
  const SyntaxPtr offset = parser.ParseExpression();
  if (tokens.Accept("preceding")) return {kPreceding, offset};
  if (!tokens.Accept("following")) tokens.FailExpected("'preceding' or 'following'");
  return {kFollowing, offset};
}

bool AtFrame(const TokenStream& tokens) {
  return tokens.Peek().Is("rows") || tokens.Peek().Is("range") || tokens.Peek().Is("groups");
}

void ParseFrame(ExpressionParser& parser, TokenStream& tokens, WindowSyntax& window) {
  using enum FrameBoundSyntax::Kind;
  const Token& unit = tokens.Next();
  if (unit.Is("rows")) window.unit = WindowSyntax::Unit::kRows;
  if (unit.Is("groups")) window.unit = WindowSyntax::Unit::kGroups;
  const bool between = tokens.Accept("between");
  window.start = ParseFrameBound(parser, tokens);
  if (between) {
    tokens.Expect("and");
    window.end = ParseFrameBound(parser, tokens);
  }
  if (window.start.kind > window.end.kind || window.start.kind == kUnboundedFollowing ||
      window.end.kind == kUnboundedPreceding) {
    throw Mistake(unit.location, "this frame ends before it starts");
  }
}

}  // namespace

WindowSyntax ExpressionParser::ParseWindow() {
  if (!tokens_.Accept("(")) return {.base = tokens_.ExpectName()};
  WindowSyntax window;
  if (tokens_.Peek().IsName() && !tokens_.Peek().Is("partition") && !AtFrame(tokens_)) {
    window.base = tokens_.ExpectName();
  }
  if (tokens_.Accept("partition by")) window.partition = ParseExpressions();
  if (tokens_.Accept("order by")) window.order = ParseSortKeys();
  if (AtFrame(tokens_)) ParseFrame(*this, tokens_, window);
  tokens_.Expect(")");
  return window;
}

SyntaxPtr ParseExpression(std::string_view text, Location start) {
  TokenStream tokens(text, start);
  SyntaxPtr syntax = ExpressionParser(tokens).ParseExpression();
  if (syntax->kind == Syntax::Kind::kName && tokens.Peek().IsName()) {
    const std::string name = Format("{} {}", syntax->path.back(), tokens.Peek().text);
    throw Mistake(syntax->location, Format("expected an operator after {}; a name with a space needs quotes: {}",
                                           Quoted(syntax->path.back()), SqlName(name)));
  }
  tokens.ExpectEnd();
  return syntax;
}

SortSyntax ParseSortKey(std::string_view text, Location start) {
  TokenStream tokens(text, start);
  SortSyntax key = ExpressionParser(tokens).ParseSortKey();
  if (!tokens.AtEnd()) tokens.FailExpected("'asc', 'desc', 'nulls first' or 'nulls last'");
  return key;
}

}  // namespace sluice
