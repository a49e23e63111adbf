// What is known about the nested records of a source (JSON, XML, HTML), and the types that follow from it.
//
// A shape only gathers facts, so the types do not depend on the order in which records were seen.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/base/option.h"
#include "common/data/type.h"
#include "common/text/inference.h"

namespace sluice::record {

inline constexpr size_t kMaxColumns = 10'000;
inline constexpr size_t kMaxRecordBytes = 250'000'000;

enum class ValueKind : uint8_t {
  kAbsent,
  kNull,
  kString,
  kEscapedString,  // It still holds JSON's backslash escapes. A shape counts it as kString.
  kNumber,
  kBool,
  kObject,
  kList,
  kNestedText,  // An object or a list that was left as JSON text.
};

constexpr uint32_t Bit(ValueKind kind) { return 1U << static_cast<uint8_t>(kind); }

// The values at one place in the records.
struct Shape {
  std::string name;
  std::string qualifier;       // Tells it from a sibling that would get the same name.
  uint32_t kinds = 0;          // A Bit for each kind of value that was seen, other than NULL.
  TypeGuess guess;             // Of the strings or the numbers.
  std::vector<Shape> fields;   // Of the objects.
  std::vector<Shape> element;  // Of the lists: none or one.
  bool too_varied = false;     // It has too many keys or levels to be a struct.
  bool keeps_type = false;     // As in ScanColumn: a value that would make it text or json is not learnt.
  bool declared = false;
  bool sampled = false;  // It was seen in the sample, and so its place among the fields is settled.
  uint32_t source = 0;   // For a format that derives its columns from another shape.
  InferredType result;   // Set by Declare or Resolve.

  // Not stored.
  std::vector<std::string> samples;  // Some strings, to find the spelling of a declared type.
  std::map<std::string, uint32_t, std::less<>> field_numbers;
  uint32_t likely_field = 0;

  const Type& type() const { return result.type; }
  bool has(ValueKind kind) const { return (kinds & Bit(kind)) != 0; }

  // The number of a field, which is added if it is new.
  uint32_t FieldNumber(std::string_view field_name);
  // Notes a value's kind. False if there is nothing more to learn from the value.
  bool AddKind(ValueKind kind);
  // Notes the text of a string or a number, after its kind.
  void AddText(std::string_view text, const InferenceRules& string_rules);
  // The rules that its values follow.
  InferenceRules Rules(const InferenceRules& string_rules) const;

  static auto Fields(auto& self) {
    return std::tie(self.name, self.kinds, self.guess, self.fields, self.element, self.too_varied, self.keeps_type,
                    self.declared, self.sampled, self.source, self.result, self.qualifier);
  }
};

// Calls `visit` for a shape and then for all below it.
void ForEachShape(Shape& shape, const std::function<void(Shape&)>& visit);

// Gives the fields of a record their declared types. One that was not seen is added, since records may leave it out.
// Throws a Mistake at `read` if the spelling of a column is in doubt.
void Declare(Shape& record, const Schema& declared, const InferenceRules& rules, const Option& read);

// Sets the type of everything that is not declared, and returns the record's fields.
Schema Resolve(Shape& record, const InferenceRules& rules);

// For FileDecoder::Guesses: spellings, and declared columns that no record had.
std::vector<std::string> DescribeGuesses(const Shape& record);

}  // namespace sluice::record
