#include "common/base/option.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/strings.h"

namespace sluice {
namespace {

std::string Subject(const Option& option) { return option.key.empty() ? "this" : Quoted(option.key); }

}  // namespace

const Option* Option::Find(std::string_view name) const {
  if (!is_map()) return nullptr;
  const auto found = std::ranges::find(items, name, &Option::key);
  return found == items.end() ? nullptr : &*found;
}

const Option& Option::Get(std::string_view name) const {
  const Option* found = Find(name);
  if (found == nullptr) Fail("{} needs '{}'", Subject(*this), name);
  return *found;
}

const std::string& Option::AsText() const {
  if (!is_scalar()) Fail("{} takes one value, not a {}", Subject(*this), is_list() ? "list" : "map");
  return text;
}

bool Option::AsBool() const {
  bool value = false;
  if (EqualsIgnoreCase(AsText(), "on")) return true;
  if (!EqualsIgnoreCase(text, "off") && !absl::SimpleAtob(text, &value)) {
    Fail("{} takes true or false, not {}", Subject(*this), Quoted(text));
  }
  return value;
}

int64_t Option::AsInteger() const {
  int64_t value = 0;
  if (!absl::SimpleAtoi(AsText(), &value)) Fail("{} takes a whole number, not {}", Subject(*this), Quoted(text));
  return value;
}

size_t Option::AsChoice(std::string_view choices) const {
  const std::vector<std::string> words = absl::StrSplit(choices, '|');
  const auto index = FindName(words, AsText());
  if (!index) Fail("{} cannot be {}{}", Subject(*this), Quoted(text), DidYouMean(text, words));
  return *index;
}

std::span<const Option> Option::AsList() const { return is_list() ? std::span(items) : std::span(this, 1); }

std::span<const Option> Option::AsMap() const {
  if (!is_map()) Fail("{} takes a map, with one 'name: value' to a line", Subject(*this));
  return items;
}

void Option::CheckKeys(std::initializer_list<std::span<const OptionSpec>> tables) const {
  std::vector<std::string> known;
  for (const auto table : tables) {
    for (const OptionSpec& spec : table) known.emplace_back(spec.name);
  }
  for (const Option& item : AsMap()) {
    if (std::ranges::find(known, item.key) == known.end()) {
      // What is there already is not what was meant.
      std::erase_if(known, [&](const std::string& name) { return Find(name) != nullptr; });
      throw Mistake(item.key_location, Format("unknown option {}{}", Quoted(item.key), DidYouMean(item.key, known)));
    }
  }
  for (const auto table : tables) {
    for (const OptionSpec& spec : table) {
      if (spec.required) Get(spec.name);
    }
  }
}

}  // namespace sluice
