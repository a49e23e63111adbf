#include "master/sql/select_list.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice::sql {
namespace {

std::string NameOf(const SelectItem& item, const From& from) {
  const Syntax& value = *item.value;
  if (!item.alias.empty()) return item.alias;
  if (value.kind == Syntax::Kind::kName) {
    const ExprPtr column = from.Find(value);
    return column != nullptr && column->kind == Expr::Kind::kColumn ? column->name : value.path.back();
  }
  return EqualsIgnoreCase(item.text, "count(*)") ? "count_star()" : item.text;
}

// Calls `change` for each of the star's outputs that the name means.
void ChangeNamed(std::vector<Output>& outputs, const From& from, const Syntax& name,
                 const std::function<void(Output&)>& change) {
  const ExprPtr qualified = name.path.size() > 1 ? from.Find(name) : nullptr;
  std::vector<std::string> names;
  bool found = false;
  for (Output& output : outputs) {
    names.push_back(output.name);
    if (!output.column || !EqualsIgnoreCase(output.name, name.path.back())) continue;
    if (name.path.size() > 1 && !(qualified && SameExpr(*qualified, *output.column))) continue;
    change(output);
    found = true;
  }
  if (found) return;
  throw Mistake(name.location,
                Format("* has no column {}{}", Quoted(Join(name.path, ".")), DidYouMean(name.path.back(), names)));
}

std::vector<Output> Expanded(const SelectItem& star, const From& from) {
  std::vector<Output> outputs;
  for (const StarColumn& column : from.StarOf({star.table, star.location})) {
    outputs.push_back({.name = column.name, .location = star.location, .column = column.value});
  }
  for (const SyntaxPtr& name : star.excluded) {
    ChangeNamed(outputs, from, *name, [](Output& output) { output.column = nullptr; });
  }
  std::erase_if(outputs, [](const Output& output) { return output.column == nullptr; });
  for (const NamedValue& entry : star.replaced) {
    ChangeNamed(outputs, from, {.location = entry.name.location, .path = {entry.name.text}},
                [&](Output& output) { output = {entry.name.text, false, entry.name.location, entry.value}; });
  }
  for (const auto& entry : star.renamed) {
    ChangeNamed(outputs, from, *entry.first, [&](Output& output) { output.name = entry.second; });
  }
  return outputs;
}

bool HasFrame(const WindowSyntax& window) {
  const WindowSyntax plain;
  return window.unit != plain.unit || window.start.kind != plain.start.kind || window.end.kind != plain.end.kind;
}

}  // namespace

std::vector<Output> OutputsOf(const Select& select, const From& from) {
  std::vector<Output> outputs;
  for (const SelectItem& item : select.items) {
    if (item.value != nullptr) {
      outputs.push_back({NameOf(item, from), !item.alias.empty(), item.location, item.value});
    } else {
      for (Output& output : Expanded(item, from)) outputs.push_back(std::move(output));
    }
  }
  if (outputs.empty()) throw Mistake(select.items[0].location, "no column is left to select");
  return outputs;
}

const Output* FindOutput(const std::vector<Output>& outputs, const Syntax& key, bool by_name) {
  if (key.kind == Syntax::Kind::kLiteral && key.literal.type.is_integer()) {
    if (key.literal.integer < 1 || key.literal.integer > std::ssize(outputs)) {
      throw Mistake(key.location, Format("a number here means a column of the result, from 1 to {}", outputs.size()));
    }
    return &outputs[static_cast<size_t>(key.literal.integer) - 1];
  }
  if (!by_name || key.kind != Syntax::Kind::kName || key.path.size() != 1) return nullptr;
  const Output* found = nullptr;
  for (const Output& output : outputs) {
    if (EqualsIgnoreCase(output.name, key.path[0]) && (found == nullptr || output.is_alias)) found = &output;
  }
  return found;
}

WindowSyntax WholeWindow(const Select& select, WindowSyntax window, Location location) {
  // A window can extend only one that stands before it.
  for (size_t place = select.windows.size(); place-- > 0;) {
    const auto& [name, base] = select.windows[place];
    if (!EqualsIgnoreCase(name.text, window.base)) continue;
    if (!window.partition.empty() || (!window.order.empty() && !base.order.empty()) ||
        (HasFrame(window) && HasFrame(base))) {
      throw Mistake(location, Format("this can only add an ORDER BY or a frame that {} lacks", Quoted(name.text)));
    }
    window.base = base.base;
    window.partition = base.partition;
    if (window.order.empty()) window.order = base.order;
    if (HasFrame(base)) std::tie(window.unit, window.start, window.end) = std::tie(base.unit, base.start, base.end);
  }
  return window;
}

}  // namespace sluice::sql
