#include "common/connector/record/shape.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/base/strings.h"

namespace sluice::record {
namespace {

constexpr size_t kMaxSamples = 1000;
constexpr size_t kMaxSampleBytes = 64;

void DeclareType(Shape& shape, const Type& type, const InferenceRules& rules, const Option& read);

// The field of that name, in any letter case, or a new one.
Shape& DeclaredField(Shape& parent, const std::string& name) {
  std::vector<std::string> names;
  for (const Shape& field : parent.fields) names.push_back(field.name);
  const std::optional<size_t> found = FindName(names, name);
  if (found && !parent.fields[*found].declared) return parent.fields[*found];
  return parent.fields[parent.FieldNumber(name)];
}

void DeclareStruct(Shape& shape, const Type& type, const InferenceRules& rules, const Option& read) {
  std::vector<Shape> fields;
  for (const Field& field : type.fields()) {
    Shape& found = DeclaredField(shape, field.name);
    DeclareType(found, field.type, rules, read);
    fields.push_back(found);
  }
  shape.fields = std::move(fields);
  shape.field_numbers.clear();
}

void DeclareType(Shape& shape, const Type& type, const InferenceRules& rules, const Option& read) {
  shape.declared = true;
  shape.result = {.type = type};
  if (type.is(TypeKind::kStruct)) {
    DeclareStruct(shape, type, rules, read);
  } else if (type.is(TypeKind::kList)) {
    shape.element.resize(1);
    DeclareType(shape.element[0], type.element(), rules, read);
  } else if (!(rules.only_dates && type.is_numeric())) {  // Numbers in JSON have one spelling, in a string or not.
    shape.result = InferSpelling(type, shape.samples, rules);
    if (!shape.result.doubt.empty()) read.Fail("column {}: {}", Quoted(shape.name), shape.result.doubt);
  }
}

InferredType ResolveShape(Shape& shape, const InferenceRules& rules);

Schema ResolveFields(Shape& shape, const InferenceRules& rules) {
  Schema fields;
  for (Shape& field : shape.fields) {
    if (!field.declared) field.result = ResolveShape(field, rules);
    fields.push_back({field.name, field.type()});
  }
  return fields;
}

InferredType ResolveShape(Shape& shape, const InferenceRules& rules) {
  const InferredType json{.type = TypeKind::kJson};
  if (std::popcount(shape.kinds) > 1 || shape.too_varied) return json;
  if (shape.has(ValueKind::kObject)) {
    return shape.fields.empty() ? json : InferredType{.type = Type::Struct(ResolveFields(shape, rules))};
  }
  if (shape.has(ValueKind::kList)) {
    shape.element.resize(1);
    shape.element[0].result = ResolveShape(shape.element[0], rules);
    return {.type = Type::List(shape.element[0].type())};
  }
  if (shape.has(ValueKind::kBool)) return {.type = TypeKind::kBool};
  const InferredType inferred = shape.guess.Resolve(shape.Rules(rules));
  // Numbers that fit no numeric type are still numbers to whoever reads them next.
  return shape.has(ValueKind::kNumber) && !inferred.type.is_numeric() ? json : inferred;
}

void DescribeShape(const Shape& shape, const std::string& path, std::vector<std::string>& lines) {
  if (shape.type().is(TypeKind::kStruct)) {
    for (const Shape& field : shape.fields) DescribeShape(field, path + "." + field.name, lines);
  } else if (shape.type().is(TypeKind::kList)) {
    DescribeShape(shape.element[0], path, lines);
  } else if (shape.too_varied && !shape.declared) {
    lines.push_back(Format("column {}: json, since it has too many keys or levels for a struct", Quoted(path)));
  } else if (const std::string spelling = DescribeSpelling(shape.result); !spelling.empty()) {
    lines.push_back(Format("column {}: {}", Quoted(path), spelling));
  }
}

}  // namespace

uint32_t Shape::FieldNumber(std::string_view field_name) {
  // Records mostly repeat the order of their fields.
  if (likely_field >= fields.size()) likely_field = 0;
  if (likely_field < fields.size() && fields[likely_field].name == field_name) return likely_field++;
  for (size_t i = field_numbers.size(); i < fields.size(); ++i) field_numbers.emplace(fields[i].name, i);
  const auto found = field_numbers.find(field_name);
  likely_field = found != field_numbers.end() ? found->second : fields.size();
  if (found == field_numbers.end()) fields.push_back({.name = std::string(field_name)});
  return likely_field++;
}

bool Shape::AddKind(ValueKind kind) {
  if (declared || (keeps_type && !has(kind))) return false;
  kinds |= Bit(kind);
  return kinds == Bit(kind) && !too_varied;
}

void Shape::AddText(std::string_view text, const InferenceRules& string_rules) {
  if (samples.size() < kMaxSamples && text.size() <= kMaxSampleBytes) samples.emplace_back(text);
  if (guess.is_final() || (keeps_type && type().is(TypeKind::kText))) return;
  const TypeGuess before = guess;
  const InferenceRules rules = Rules(string_rules);
  guess.Add(text, rules);
  if (keeps_type && !(guess == before) && guess.Resolve(rules).type.is(TypeKind::kText)) {
    guess = before;
  }
}

InferenceRules Shape::Rules(const InferenceRules& string_rules) const {
  return has(ValueKind::kNumber) ? InferenceRules{.decimal_mark = '.', .only_numbers = true} : string_rules;
}

void ForEachShape(Shape& shape, const std::function<void(Shape&)>& visit) {
  visit(shape);
  for (Shape& field : shape.fields) ForEachShape(field, visit);
  for (Shape& element : shape.element) ForEachShape(element, visit);
}

void Declare(Shape& record, const Schema& declared, const InferenceRules& rules, const Option& read) {
  for (const Field& field : declared) DeclareType(DeclaredField(record, field.name), field.type, rules, read);
}

Schema Resolve(Shape& record, const InferenceRules& rules) {
  record.result.type = Type::Struct(ResolveFields(record, rules));
  return {record.type().fields().begin(), record.type().fields().end()};
}

std::vector<std::string> DescribeGuesses(const Shape& record) {
  std::vector<std::string> lines;
  for (const Shape& field : record.fields) {
    if (field.declared && field.kinds == 0) {
      lines.push_back(Format("column {}: declared, but no sampled record has a value for it", Quoted(field.name)));
    }
    DescribeShape(field, field.name, lines);
  }
  return lines;
}

}  // namespace sluice::record
