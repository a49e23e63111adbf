// What is known about the documents of a collection, and the types that follow from it.
//
// BSON's values carry their types, so nothing is guessed from text. A shape only gathers facts, and the types do not
// depend on the order in which documents were seen.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/connector/mongo/bson.h"

namespace sluice::mongo {

// Values that one type of column can hold.
enum class Family : uint8_t { kNumber, kString, kObjectId, kUuid, kBytes, kBool, kDate, kDocument, kArray, kOther };

// Of a value that is not null.
Family FamilyOf(View value);

// The values at one place in the documents.
struct Shape {
  std::string name;
  uint32_t families = 0;  // A bit for each that was seen.
  bool has_double = false;
  bool has_decimal = false;
  bool has_wide_integer = false;  // One that no double holds.
  bool has_infinite = false;      // Or NaN.
  int32_t whole_digits = 0;
  int32_t places = 0;
  std::vector<Shape> fields;   // Of the documents.
  std::vector<Shape> element;  // Of the arrays: none or one.
  bool too_varied = false;     // It has too many keys or levels to be a struct.
  bool keeps_type = false;     // As in ScanColumn: a value of another family is not learnt.
  bool sampled = false;        // Its place among the fields is settled.
  bool declared = false;
  Type type;  // Set by Declare or Resolve.

  // Not stored.
  std::map<std::string, size_t, std::less<>> field_numbers;
  size_t likely_field = 0;

  bool holds_only(Family family) const { return families == 1U << static_cast<int>(family); }

  std::optional<size_t> FindField(std::string_view field_name);
  // Adds the field if it is new.
  Shape& FieldNamed(std::string_view field_name);

  void Learn(View value, int depth = 0);
  void Declare(const Type& declared_type);
  // Sets the type of everything that is not declared. Fields that the sample lacked come last, by name.
  void Resolve(bool is_sample);

  static auto Fields(auto& self) {
    return std::tie(self.name, self.families, self.has_double, self.has_decimal, self.has_wide_integer,
                    self.has_infinite, self.whole_digits, self.places, self.fields, self.element, self.too_varied,
                    self.keeps_type, self.sampled, self.declared, self.type);
  }
};

// Whether a double holds the integer.
constexpr bool FitsDouble(int64_t integer) { return integer >= -(int64_t{1} << 53) && integer <= int64_t{1} << 53; }

}  // namespace sluice::mongo
