// What a user wrote, free of YAML: a tree of text with positions, and the tables that say what it may hold.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/base/error.h"

namespace sluice {

// A place in the workflow's text, counted from 1. Line 0 means that there is none.
struct Location {
  int32_t line = 0;
  int32_t column = 0;

  auto operator<=>(const Location&) const = default;
  static auto Fields(auto& self) { return std::tie(self.line, self.column); }
};

// A usage error at a place. The binder collects these, and shows each as file:line:column with its line.
class Mistake : public Error {
 public:
  Mistake(Location location, const std::string& message) : Error(ErrorKind::kUsage, message), location_(location) {}
  Location location() const { return location_; }

 private:
  Location location_;
};

// One row of an option table, which feeds the parser, the hints, the JSON Schema and the reference page.
struct OptionSpec {
  enum class Shape : uint8_t { kText, kBool, kInteger, kChoice, kList, kMap, kAny };

  std::string_view name;
  Shape shape = Shape::kText;
  std::string_view help;
  std::string_view choices;  // For kChoice: "reject|drop|fail".
  bool required = false;
};

// Every scalar is text until an accessor types it. Accessors throw a Mistake that says what to write.
struct Option {
  enum class Kind : uint8_t { kScalar, kList, kMap };

  Kind kind = Kind::kScalar;
  std::string text;           // Of a scalar, with parameters filled in.
  std::vector<Option> items;  // Of a list or a map, as written.
  Location location;          // Of the value; for a scalar, of its first character inside any quotes.
  std::string key;            // Set on the items of a map.
  Location key_location;
  char quote = 0;  // The quote mark that a scalar was written in, if any.

  bool is_scalar() const { return kind == Kind::kScalar; }
  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }

  // Null if this is no map or lacks the key.
  const Option* Find(std::string_view name) const;
  const Option& Get(std::string_view name) const;

  const std::string& AsText() const;
  bool AsBool() const;
  int64_t AsInteger() const;
  // The index in "a|b|c" of this word, in any letter case.
  size_t AsChoice(std::string_view choices) const;
  // A list's items; anything else counts as a list of one.
  std::span<const Option> AsList() const;
  std::span<const Option> AsMap() const;

  // Requires a map whose keys are all in one of the tables, with every required one present.
  void CheckKeys(std::initializer_list<std::span<const OptionSpec>> tables) const;

  template <typename... Args>
  [[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw Mistake(location, FormatArgs(format.get(), fmt::make_format_args(args...)));
  }

  static auto Fields(auto& self) {
    return std::tie(self.kind, self.text, self.items, self.location, self.key, self.key_location, self.quote);
  }
};

}  // namespace sluice
