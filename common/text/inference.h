// Finds the type of a column of text without losing information: `007`, `+1` and `NA` stay text.
//
// At bind time a reader adds sample values to a TypeGuess for each column, and resolves it. While reading, an
// InferredColumn converts and checks every value; if it is outgrown, the reader throws SchemaOutgrown with the encoded
// guesses, which the next bind merges into the sample's. A guess only gathers facts, so the order of values does not
// matter, and the final type is the one that all values together would give.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/data/column.h"
#include "common/text/cell_parser.h"
#include "common/text/parse.h"

namespace sluice {

// What is known about a source's spelling besides the values of the column itself.
struct InferenceRules {
  char decimal_mark = 0;    // The `decimal` option: '.' or ','; 0 if it is not given.
  std::string date_format;  // The `date_format` option. ISO 8601 is understood as well.
  // The mark that other columns show (see LikelyDecimalMark). It decides what "1.234" and "1,234" mean.
  char likely_decimal_mark = 0;
  // The source is of a kind that often has decimal commas, such as a file of semicolons.
  bool expects_decimal_commas = false;
  // For JSON's strings, which are never numbers or booleans: only ISO 8601 and `date_format` are recognised.
  bool only_dates = false;
  // For JSON's numbers: every value is added as by TypeGuess::AddNumber.
  bool only_numbers = false;

  static auto Fields(auto& self) {
    return std::tie(self.decimal_mark, self.date_format, self.likely_decimal_mark, self.expects_decimal_commas,
                    self.only_dates, self.only_numbers);
  }
};

struct InferredType {
  Type type = TypeKind::kText;
  Spelling spelling;
  // Set if the values can be read in two ways. It names the option that decides. An inferred column is then text.
  std::string doubt;

  bool operator==(const InferredType&) const = default;
  static auto Fields(auto& self) { return std::tie(self.type, self.spelling, self.doubt); }
};

// For `preview`: "decimal commas", "dates as %d/%m/%Y", or the doubt. Empty if there is nothing to say.
std::string DescribeSpelling(const InferredType& inferred);

// The facts about the values of one column.
class TypeGuess {
 public:
  // Not for NULLs. The empty text makes a column text.
  void Add(std::string_view text, const InferenceRules& rules);
  // For a token that is a number by the format's grammar, as in JSON.
  void AddNumber(std::string_view text);
  void Merge(const TypeGuess& other);

  // bool, bigint, decimal, double, date, time, timestamp, timestamptz or text. Text if there are no values.
  InferredType Resolve(const InferenceRules& rules) const;

  bool empty() const { return kinds_ == 0; }
  bool has_numbers() const;
  // Whether it is text whatever follows, so that nothing more needs to be checked.
  bool is_final() const;
  // '.' or ',' if the values prove it, otherwise 0.
  char decimal_mark() const;
  // Whether numbers with that decimal mark differ in their places.
  bool PlacesVary(char decimal_mark) const;

  bool operator==(const TypeGuess&) const = default;
  static auto Fields(auto& self) { return std::tie(self.kinds_, self.point_, self.comma_, self.ruled_out_patterns_); }

  // The values when they are read with one decimal mark.
  struct NumberFacts {
    uint16_t flags = 0;
    uint8_t thousands_marks = 0;  // A bit for each that was seen.
    uint8_t integer_digits = 0;
    uint8_t min_places = UINT8_MAX;
    uint8_t max_places = 0;

    bool operator==(const NumberFacts&) const = default;
    static auto Fields(auto& self) {
      return std::tie(self.flags, self.thousands_marks, self.integer_digits, self.min_places, self.max_places);
    }
  };

 private:
  bool AddIfNumber(std::string_view text, const InferenceRules& rules);
  bool AddIfTemporal(std::string_view text, const InferenceRules& rules);
  InferredType ResolveNumber(const InferenceRules& rules) const;
  InferredType ResolvePattern(const InferenceRules& rules) const;

  uint16_t kinds_ = 0;  // A bit for each kind of value that was seen.
  NumberFacts point_;
  NumberFacts comma_;
  uint64_t ruled_out_patterns_ = 0;  // A bit for each of the usual date patterns.
};

// For InferenceRules: the decimal mark that some of a source's columns prove and none contradicts, or 0.
char LikelyDecimalMark(std::span<const TypeGuess> columns);

// The guess that at least half of the samples give, without the others. Empty if there is none but text.
TypeGuess GuessOfMost(std::span<const std::string> samples, const InferenceRules& rules);

// The spelling of a column whose type is declared: the one that reads the most samples. Check the result's `doubt`.
InferredType InferSpelling(const Type& declared, std::span<const std::string> samples, const InferenceRules& rules);

// Converts the values of an inferred column, and checks each against the guess. For one thread.
class InferredColumn {
 public:
  // With `keeps_type`, a value that would make the column text is an error instead.
  InferredColumn(const TypeGuess& guess, const InferenceRules& rules, bool keeps_type);

  // A column of the type that the first guess resolves to. It is of no use once outgrown() is true.
  Column Parse(Cells cells, RowErrors& errors);
  // The same check without a result, for a column that is text so far.
  void Check(Cells cells);

  const Type& type() const { return inferred_.type; }
  bool outgrown() const { return outgrown_; }
  // With all that was learnt since. Parsing on after it is outgrown learns more, and so saves restarts.
  const TypeGuess& guess() const { return guess_; }
  // The value that outgrew it, for messages.
  const std::string& misfit() const { return misfit_; }

 private:
  // False if the value is refused for the sake of `keeps_type`.
  bool Learn(std::string_view text);

  TypeGuess guess_;
  InferenceRules rules_;
  InferredType inferred_;
  CellParser parser_;
  bool keeps_type_;
  bool outgrown_ = false;
  std::string misfit_;
  std::vector<uint32_t> other_rows_;
};

}  // namespace sluice
