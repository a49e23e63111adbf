// Reading and making JSON values. A text may stand wherever JSON does.
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <functional>

#include "common/base/strings.h"
#include "common/expr/binder.h"
#include "common/expr/cast.h"
#include "common/expr/kernel.h"
#include "common/text/format.h"

namespace sluice::expr {
namespace {

using View = std::string_view;

[[noreturn]] void FailInvalid(View json) { FailRow("{} is not valid JSON", Quoted(json)); }

// The values below are handed on as their text, so that no number loses digits. The text lies in a Buffer, whose
// padding is what the parser needs.
static_assert(Buffer::kPadding >= simdjson::SIMDJSON_PADDING);

simdjson::ondemand::document Open(View json) {
  thread_local simdjson::ondemand::parser parser;
  simdjson::ondemand::document document;
  if (parser.iterate(json.data(), json.size(), json.size() + Buffer::kPadding).get(document) != 0) FailInvalid(json);
  return document;
}

template <typename T>
T Take(simdjson::simdjson_result<T>&& result, View json) {
  if (result.error() != 0) FailInvalid(json);
  return std::move(result).value_unsafe();
}

// Calls `visit(key, value)` for the members of an object or the elements of an array, while it returns true.
void ForEachChild(View json, const std::function<bool(View, View)>& visit) {
  simdjson::ondemand::document document = Open(json);
  if (json.starts_with('[')) {
    for (auto element : Take(document.get_array(), json)) {
      if (!visit({}, Trim(Take(element.raw_json(), json)))) return;
    }
    return;
  }
  for (auto member : Take(document.get_object(), json)) {
    const View key = Take(member.unescaped_key(), json);
    if (!visit(key, Trim(Take(member.value().raw_json(), json)))) return;
  }
}

std::vector<View> ChildrenOf(View json) {
  std::vector<View> children;
  ForEachChild(json, [&](View /*key*/, View value) { return !children.emplace_back(value).empty(); });
  return children;
}

std::optional<View> MemberOf(View json, View name) {
  std::optional<View> found;
  ForEachChild(json, [&](View key, View value) {
    if (key == name) found = value;
    return !found;
  });
  return found;
}

// A negative index counts from the end.
std::optional<View> ElementOf(View json, int64_t index) {
  if (!json.starts_with('[')) return std::nullopt;
  const std::vector<View> elements = ChildrenOf(json);
  if (index < 0) index += std::ssize(elements);
  return index >= 0 && index < std::ssize(elements) ? std::optional(elements[index]) : std::nullopt;
}

// "$.a[0]", "$.a[#-1]", "$.a[*].b", the pointer "/a/0", or one key.
struct Path {
  struct Step {
    std::optional<std::string> key;
    std::optional<int64_t> index;  // With neither, the step takes every child.
  };

  explicit Path(View text) {
    if (text.starts_with('$')) {
      for (View rest = text.substr(1); !rest.empty();) steps.push_back(ParseStep(text, rest));
    } else if (text.starts_with('/')) {
      for (View rest = text; !rest.empty();) steps.push_back(ParsePointerStep(rest));
    } else if (!text.empty()) {
      steps.push_back({std::string(text)});
    }
    has_wildcard = std::ranges::any_of(steps, [](const Step& step) { return !step.key && !step.index; });
  }

  // Drops the mark that `rest` starts with, and takes what follows up to one of `stops`.
  static View TakeUntil(View& rest, View stops) {
    const View taken = rest.substr(1, rest.find_first_of(stops, 1) - 1);
    rest.remove_prefix(1 + taken.size());
    return taken;
  }

  static std::optional<int64_t> ParseIndex(View digits) {
    int64_t index = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), index);
    return error == std::errc() && end == digits.end() ? std::optional(index) : std::nullopt;
  }

  static Step ParseStep(View whole, View& rest) {
    const bool quoted = rest.starts_with(".\"");
    if (quoted || rest.starts_with('[')) {
      rest.remove_prefix(quoted);
      const View inside = TakeUntil(rest, quoted ? "\"" : "]");
      const std::optional<int64_t> index = ParseIndex(inside.substr(inside.starts_with("#-")));
      if (!rest.empty() && (quoted || index || inside == "*")) {
        rest.remove_prefix(1);
        return quoted ? Step{std::string(inside)} : Step{.index = index};
      }
    } else if (rest.starts_with('.')) {
      const View key = TakeUntil(rest, ".[");
      if (!key.empty() && key != "**") return key == "*" ? Step{} : Step{std::string(key)};
    }
    Throw(ErrorKind::kUsage, "{} is not a JSON path such as '$.items[0].name'", Quoted(whole));
  }

  static Step ParsePointerStep(View& rest) {
    const View token = TakeUntil(rest, "/");
    std::string key;
    for (size_t i = 0; i < token.size(); ++i) {
      const bool escaped = token.substr(i, 2) == "~0" || token.substr(i, 2) == "~1";
      key += !escaped ? token[i] : token[++i] == '0' ? '~' : '/';
    }
    return {key, token.starts_with('-') ? std::nullopt : ParseIndex(token)};
  }

  std::vector<Step> steps;
  bool has_wildcard = false;
};

std::optional<View> Follow(View json, const Path::Step& step) {
  if (step.key && json.starts_with('{')) return MemberOf(json, *step.key);
  return step.index ? ElementOf(json, *step.index) : std::nullopt;
}

std::optional<View> Find(View json, const Path& path) {
  if (path.has_wildcard) FailRow("a JSON path with * must be a constant, and given to json_extract or ->>");
  std::optional<View> value = Trim(json);
  for (const Path::Step& step : path.steps) {
    if (value) value = Follow(*value, step);
  }
  return value;
}

void FindAll(View json, std::span<const Path::Step> steps, std::vector<View>& found) {
  if (steps.empty()) return found.push_back(json);
  if (steps[0].key || steps[0].index) {
    if (const std::optional<View> child = Follow(json, steps[0])) FindAll(*child, steps.subspan(1), found);
  } else if (json.starts_with('[') || json.starts_with('{')) {
    for (const View child : ChildrenOf(json)) FindAll(child, steps.subspan(1), found);
  }
}

std::string Minified(View json) {
  std::string result(json.size() + simdjson::SIMDJSON_PADDING, '\0');
  size_t size = 0;
  if (simdjson::minify(json.data(), json.size(), result.data(), size) != 0) FailInvalid(json);
  result.resize(size);
  return result;
}

// A string's content, or any other value's text; nothing for null.
std::optional<std::string> Unquoted(View json) {
  if (json == "null") return std::nullopt;
  if (json.starts_with('[') || json.starts_with('{')) return Minified(json);
  if (!json.starts_with('"')) return std::string(json);
  if (json.find('\\') == View::npos) return std::string(json.substr(1, json.size() - 2));
  return std::string(Take(Open(json).get_string(), json));
}

template <bool kAsText>
std::optional<std::string> Render(std::optional<View> json) {
  if (!json) return std::nullopt;
  return kAsText ? Unquoted(*json) : Minified(*json);
}

void AppendOptional(ColumnBuilder& out, const std::optional<std::string>& text) {
  text ? out.AppendText(*text) : out.AppendNull();
}

template <bool kAsText>
void Extract(ColumnBuilder& out, View json, const Path& path) {
  if (!out.type().is(TypeKind::kList)) return AppendOptional(out, Render<kAsText>(Find(json, path)));
  std::vector<View> found;
  FindAll(Trim(json), path.steps, found);
  for (const View value : found) AppendOptional(out.child(0), Render<kAsText>(value));
  out.CloseNested();
}

template <bool kAsText>
std::optional<std::string> ExtractElement(View json, int64_t index) {
  return Render<kAsText>(ElementOf(Trim(json), index));
}

bool Exists(View json, const Path& path) { return Find(json, path).has_value(); }

int64_t ArrayLength(View json) { return Trim(json).starts_with('[') ? std::ssize(ChildrenOf(Trim(json))) : 0; }

void Keys(ColumnBuilder& out, View json) {
  if (Trim(json).starts_with('{')) {
    ForEachChild(Trim(json), [&](View key, View /*value*/) {
      out.child(0).AppendText(key);
      return true;
    });
  }
  out.CloseNested();
}

Text TypeName(View json) {
  json = Trim(json);
  if (json.starts_with('{') || json.starts_with('[')) return Text(json[0] == '{' ? "OBJECT" : "ARRAY");
  if (json.starts_with('"')) return Text("VARCHAR");
  if (json == "null" || json == "true" || json == "false") return Text(json == "null" ? "NULL" : "BOOLEAN");
  if (json.find_first_of(".eE") != View::npos) return Text("DOUBLE");
  return Text(json.starts_with('-') ? "BIGINT" : "UBIGINT");
}

std::string ToJson(Cell value) {
  std::string json;
  AppendJson(value.column, value.row, json);
  return json;
}

template <bool kObject>
Column Compose(Call& call) {
  ColumnBuilder out(call.type());
  for (uint32_t row = 0; row < call.rows(); ++row) {
    std::string json = kObject ? "{" : "[";
    for (size_t i = 0; i < call.arguments().size(); ++i) {
      if (kObject && i % 2 == 0 && call[i].IsNull(row)) call.Fail(row, "a JSON key cannot be NULL");
      if (i > 0) json += kObject && i % 2 == 1 ? ':' : ',';
      AppendJson(call[i], row, json);
    }
    out.AppendText(json += kObject ? '}' : ']');
  }
  return out.Finish();
}

void Pairs(Expr& call) {
  if (call.arguments.size() % 2 != 0) Throw(ErrorKind::kUsage, "{} takes pairs of a key and a value", call.name);
  for (size_t i = 0; i < call.arguments.size(); i += 2)
    call.arguments[i] = MakeCast(call.arguments[i], TypeKind::kText);
}

bool KeyMayBeNull(const Expr& call) {
  for (size_t i = 0; i < call.arguments.size(); i += 2) {
    if (!IsLiteral(*call.arguments[i]) || call.arguments[i]->literal.is_null) return true;
  }
  return false;
}

void ListIfWildcard(Expr& call) {
  if (IsLiteral(*call.arguments[1]) && Path(call.arguments[1]->literal.text).has_wildcard) {
    call.type = Type::List(call.type);
  }
}

// The same shape, with text where `type` has other scalars.
Type WithTextLeaves(const Type& type) {
  if (type.is(TypeKind::kList)) return Type::List(WithTextLeaves(type.element()));
  if (!type.is(TypeKind::kStruct)) return type.is(TypeKind::kJson) ? TypeKind::kJson : TypeKind::kText;
  Schema fields;
  for (const Field& field : type.fields()) fields.push_back({field.name, WithTextLeaves(field.type)});
  return Type::Struct(std::move(fields));
}

void Unpack(std::optional<View> json, ColumnBuilder& out) {
  const Type& type = out.type();
  if (!json || *json == "null") return out.AppendNull();
  if (!type.is_nested()) return AppendOptional(out, type.is(TypeKind::kJson) ? Minified(*json) : Unquoted(*json));
  const bool is_list = type.is(TypeKind::kList);
  if (!json->starts_with(is_list ? '[' : '{'))
    FailRow("{} is not a JSON {}", Quoted(*json), is_list ? "array" : "object");
  if (is_list) {
    for (const View element : ChildrenOf(*json)) Unpack(element, out.child(0));
  } else {
    for (size_t i = 0; i < type.fields().size(); ++i) Unpack(MemberOf(*json, type.fields()[i].name), out.child(i));
  }
  out.CloseNested();
}

// clang-format off
constexpr Function kFunctions[] = {
    {"json_extract json_extract_path(json, text) -> json", "x -> path: the JSON at a key, an index or a path",
     kPerRow<Extract<false>>, 100, kNeverFails, kStrict, ListIfWildcard},
    {"json_extract(json, bigint) -> json", "", kPerRow<ExtractElement<false>>, 100},
    {"json_extract_string json_extract_path_text(json, text) -> text", "x ->> path: the same as text",
     kPerRow<Extract<true>>, 100, kNeverFails, kStrict, ListIfWildcard},
    {"json_extract_string(json, bigint) -> text", "", kPerRow<ExtractElement<true>>, 100},
    {"array_extract(json, bigint) = $1 -> $2"},
    {"array_extract(json, text) = $1 -> $2"},
    {"json_exists(json, text) -> bool", "whether the path leads to a value", kPerRow<Exists>, 100, MayFail},
    {"json_array_length(json) -> bigint", "the elements of an array, perhaps at a path", kPerRow<ArrayLength>, 100},
    {"json_array_length(json, text) = json_array_length($1 -> $2)"},
    {"json_keys(json) -> text[]", "the keys of an object, perhaps at a path", kPerRow<Keys>, 100},
    {"json_keys(json, text) = json_keys($1 -> $2)"},
    {"json_type(json) -> text", "OBJECT, ARRAY, VARCHAR, ...", kPerRow<TypeName>, 5},
    {"json_type(json, text) = json_type($1 -> $2)"},
    {"json_valid(text) = case when $1 is not null then try_cast($1 as json) is not null end", "whether a text is JSON"},
    {"json(json) -> json", "without white space", kPerRow<Minified>, 50},
    {"to_json json_quote array_to_json row_to_json(any) -> json", "any value as JSON", kPerRow<ToJson>, 50},
    {"json_object(any...) -> json", "from pairs of a key and a value",
     {Compose<true>}, 100, KeyMayBeNull, kSeesNulls, Pairs},
    {"json_array(any...) -> json", "from values of any types", {Compose<false>}, 100, kNeverFails, kSeesNulls},
};
// clang-format on

}  // namespace

Column CastFromJson(const Column& json, const Type& to, RowErrors& errors) {
  const Column valid = CastColumn(json, TypeKind::kJson, errors);
  ColumnBuilder unpacked(WithTextLeaves(to));
  for (uint32_t row = 0; row < valid.size; ++row) {
    try {
      Unpack(valid.IsNull(row) ? std::nullopt : std::optional(Trim(valid.data<Text>()[row].view())), unpacked);
    } catch (const Error& error) {
      unpacked.Truncate(row);
      unpacked.AppendNull();
      errors.push_back({row, error.what()});
    }
  }
  return CastColumn(unpacked.Finish(), to, errors);
}

Family JsonFunctions() { return kFunctions; }

}  // namespace sluice::expr
