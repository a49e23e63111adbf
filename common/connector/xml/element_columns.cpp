#include "common/connector/xml/element_columns.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/strings.h"
#include "common/text/table_options.h"

namespace sluice::xml {
namespace {

using record::Bit;
using record::Shape;
using record::ValueKind;

constexpr std::string_view kOwnText = "text";

void LearnElement(const ElementRecord& record, uint32_t index, const ElementOptions& options,
                  const InferenceRules& rules, Shape& shape) {
  const Element& element = record.elements[index];
  if (const auto value = element.has_own_text ? ValueOf(record, element, options) : std::nullopt) {
    shape.kinds |= Bit(kHasText);
    shape.AddText(*value, rules);
  }
  std::vector<bool> seen;
  for (uint32_t child = index + 1; child < element.end; child = record.elements[child].end) {
    Shape& field = LearnChild(shape, *record.elements[child].name);
    seen.resize(shape.fields.size());
    const size_t number = &field - shape.fields.data();
    if (seen[number]) field.kinds |= Bit(kRepeats);
    seen[number] = true;
    LearnElement(record, child, options, rules, field);
  }
}

void NumberElement(Shape& shape, const std::string& path, std::vector<std::string>& paths) {
  shape.source = paths.size();
  paths.push_back(path);
  for (Shape& field : shape.fields) NumberElement(field, path + '\n' + field.name, paths);
}

Shape TextColumn(const Shape& element, std::string name) {
  return {.name = std::move(name),
          .kinds = element.kinds & Bit(kHasText),
          .guess = element.guess,
          .source = element.source,
          .samples = element.samples};
}

// The names of an element's children: qualified only where they would clash.
std::vector<std::string> ChildNames(const Shape& element) {
  std::map<std::string, int> uses;
  for (const Shape& child : element.fields) ++uses[AsciiLower(ElementName::NameIn(child.name))];
  std::vector<std::string> names;
  for (const Shape& child : element.fields) {
    const std::string name(ElementName::NameIn(child.name));
    names.push_back(uses[AsciiLower(name)] > 1 && !child.qualifier.empty() ? child.qualifier + '_' + name : name);
  }
  return names;
}

class ColumnMaker {
 public:
  explicit ColumnMaker(const Option& read) : read_(read) {}

  Shape Struct(const Shape& element, std::span<const Field> declared) const {
    Shape column{.kinds = Bit(ValueKind::kObject), .source = element.source};
    const std::vector<std::string> declared_names = NamesOf(declared);
    const std::vector<std::string> names = ChildNames(element);
    for (size_t i = 0; i < names.size(); ++i) {
      const std::optional<size_t> found = FindName(declared_names, names[i]);
      AddChild(element.fields[i], names[i], found ? &declared[*found].type : nullptr, column.fields);
    }
    if (element.has(kHasText)) column.fields.push_back(TextColumn(element, std::string(kOwnText)));

    std::vector<std::string> all_names;
    for (const Shape& field : column.fields) all_names.push_back(field.name);
    all_names = UniqueNames(std::move(all_names));
    for (size_t i = 0; i < all_names.size(); ++i) column.fields[i].name = std::move(all_names[i]);
    return column;
  }

 private:
  Shape Single(const Shape& element, const Type* declared) const {
    if (declared == nullptr) return element.fields.empty() ? TextColumn(element, "") : Struct(element, {});
    if (declared->is(TypeKind::kList)) read_.Fail("XML has no lists of lists; declare a list of structs instead");
    return declared->is(TypeKind::kStruct) ? Struct(element, declared->fields()) : TextColumn(element, "");
  }

  void AddChild(const Shape& child, const std::string& name, const Type* declared, std::vector<Shape>& columns) const {
    if (declared != nullptr ? declared->is(TypeKind::kList) : child.has(kRepeats)) {
      columns.push_back({.name = name,
                         .kinds = Bit(ValueKind::kList),
                         .element = {Single(child, declared != nullptr ? &declared->element() : nullptr)},
                         .source = child.source});
      return;
    }
    if (child.has(kRepeats)) {
      read_.Fail("the element {} repeats within a record; declare it as {}[]", Quoted(name), declared->ToString());
    }
    const auto is_attribute = [](const Shape& field) { return ElementName::IsAttribute(field.name); };
    const bool is_scalar = declared != nullptr ? !declared->is_nested() : child.has(kHasText);
    if (!is_scalar || !std::all_of(child.fields.begin(), child.fields.end(), is_attribute)) {
      columns.emplace_back(Single(child, declared)).name = name;
      return;
    }
    columns.push_back(TextColumn(child, name));
    const std::vector<std::string> attributes = ChildNames(child);
    for (size_t i = 0; i < attributes.size(); ++i) {
      columns.push_back(TextColumn(child.fields[i], name + '_' + attributes[i]));
    }
  }

  const Option& read_;
};

}  // namespace

std::optional<std::string_view> ValueOf(const ElementRecord& record, const Element& element,
                                        const ElementOptions& options) {
  const char* const all = (element.is_attribute ? record.attribute_text : record.text).data();
  std::string_view text(all + element.text_begin, all + element.text_end);
  if (text.empty()) return std::nullopt;
  if (static_cast<unsigned char>(text.front()) <= ' ' || static_cast<unsigned char>(text.back()) <= ' ') {
    // Spaces alone may be meant; with a line end they are layout.
    const std::string_view bare = Trim(text);
    if (bare.empty()) return std::nullopt;
    const size_t before = bare.data() - text.data();
    if (text.find('\n') < before || text.find('\n', before + bare.size()) != std::string_view::npos) text = bare;
  }
  if (std::find(options.nulls.begin(), options.nulls.end(), text) != options.nulls.end()) return std::nullopt;
  return text;
}

Shape& LearnChild(Shape& parent, const ElementName& name) {
  Shape& child = parent.fields[parent.FieldNumber(name.key)];
  if (child.has(kSeen)) return child;
  if (parent.fields.size() > record::kMaxColumns) {
    Throw(ErrorKind::kFailed, "with {}, one element has more different children than the limit of {} columns",
          Quoted(ElementName::NameIn(name.key)), record::kMaxColumns);
  }
  child.kinds |= Bit(kSeen);
  child.qualifier = name.qualifier;
  return child;
}

void LearnRecord(const ElementRecord& record, const ElementOptions& options, const InferenceRules& rules,
                 Shape& elements) {
  LearnElement(record, 0, options, rules, elements);
}

std::vector<std::string> NumberElements(Shape& elements) {
  std::vector<std::string> paths(1);
  NumberElement(elements, "", paths);
  return paths;
}

Shape ColumnsOf(const Shape& elements, const Schema& declared, const Option& read) {
  return ColumnMaker(read).Struct(elements, declared);
}

}  // namespace sluice::xml
