#include "common/connector/csv/head.h"

#include <map>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/text/inference.h"
#include "common/text/parse_scalar.h"

namespace sluice::csv {
namespace {

constexpr size_t kMaxHeadRecords = 50;
constexpr size_t kMaxTitleLines = 20;
// Where two fit equally, the earlier wins: values hold it less often.
constexpr const char* kDelimiters[] = {"\t", ";", "|", ","};

bool IsBlank(std::string_view raw) { return Trim(raw).empty() || raw == "\"\""; }

std::vector<Line> ReadLines(const Chunk& chunk, size_t start, const Dialect& dialect) {
  std::vector<Line> lines;
  Line line{start};
  while (lines.size() < kMaxHeadRecords && ScanRecord(chunk, line.start, dialect, line.record)) {
    uint32_t before = line.start - 1;
    for (const uint32_t end : line.record.ends) {
      line.raw.push_back(RawField(chunk.bytes, before, end, line.raw.empty(), dialect));
      line.values += !IsBlank(line.raw.back());
      before = end;
    }
    Line next{.start = line.record.next(), .empty_lines_before = line.values == 0 ? line.empty_lines_before + 1 : 0};
    if (line.values > 0) lines.push_back(std::move(line));
    line = std::move(next);
  }
  return lines;
}

enum class Shape : uint8_t { kBlank, kWord, kYear, kNumber, kOtherData };

Shape ShapeOf(std::string_view raw) {
  if (IsBlank(raw)) return Shape::kBlank;
  raw = Trim(raw);
  if (raw.size() > 2 && raw.front() == '"' && raw.back() == '"') raw = raw.substr(1, raw.size() - 2);
  const std::optional<int64_t> integer = ParseInteger(raw);
  if (integer) return raw.size() == 4 && *integer >= 1800 && *integer <= 2100 ? Shape::kYear : Shape::kNumber;
  const InferenceRules rules{.expects_decimal_commas = true};
  TypeGuess guess;
  guess.Add(raw, rules);
  const InferredType inferred = guess.Resolve(rules);
  if (inferred.type.is_numeric() || (!inferred.doubt.empty() && raw.size() < 8)) return Shape::kNumber;
  return inferred.type.is(TypeKind::kText) && inferred.doubt.empty() ? Shape::kWord : Shape::kOtherData;
}

bool LooksLikeHeader(const Line& line) {
  return line.is_sound() &&
         std::ranges::all_of(line.raw, [](std::string_view raw) { return ShapeOf(raw) <= Shape::kYear; });
}

// Whether the lines before lines[header] are a title. Taking a header for one would lose it and misname the columns,
// so each must be unlike a header, and the line itself like one.
bool FollowsTitle(std::span<const Line> lines, size_t header) {
  const Line& candidate = lines[header];
  const Line* row =
      header + 1 < lines.size() && lines[header + 1].width() == candidate.width() ? &lines[header + 1] : nullptr;
  if (candidate.values * 2 <= candidate.width() && (row == nullptr || candidate.values < row->values)) return false;
  if (row != nullptr && IsBlank(candidate.raw.back()) && row->values > candidate.values) return false;
  if (!LooksLikeHeader(candidate)) return false;
  const bool set_apart = candidate.empty_lines_before > 0 && (row == nullptr || row->empty_lines_before == 0);
  const bool names_data = row != nullptr && NamesData(candidate, *row);
  return std::ranges::all_of(lines.first(header), [&](const Line& line) {
    if (line.width() == candidate.width() && !IsBlank(line.raw.back())) return false;
    if (line.values >= candidate.values) return set_apart && names_data && line.width() != candidate.width();
    const bool is_one_value = line.values == 1 && !IsBlank(line.raw.front());
    return set_apart || names_data || (is_one_value && candidate.values >= 3);
  });
}

Reading ReadHead(const Chunk& chunk, size_t start, const Dialect& dialect, const ReadOptions& options) {
  Reading reading{dialect, ReadLines(chunk, start, dialect)};
  if (reading.lines.empty() || options.skip || options.header == false) return reading;
  for (size_t header = 1; header < std::min(reading.lines.size(), kMaxTitleLines + 1); ++header) {
    const size_t width = reading.lines[header].width();
    if (width < 2 || width != UsualWidth(std::span(reading.lines).subspan(header))) continue;
    if (!FollowsTitle(reading.lines, header)) continue;
    reading.header = header;
    break;
  }
  return reading;
}

// How well a reading explains the file: more is better.
std::tuple<bool, bool, double, size_t> Merit(const Reading& reading) {
  const std::span<const Line> rows = reading.rows();
  const auto fitting = std::ranges::count_if(rows, [&](const Line& row) { return reading.Fits(row); });
  const double agreement = rows.empty() ? 1.0 : static_cast<double>(fitting) / static_cast<double>(rows.size());
  const bool is_table = reading.width() > 1 && reading.lines[reading.header].is_sound();
  const bool needs_no_title = reading.header == 0 && agreement >= 0.5 && (rows.empty() || reading.Fits(rows.front()));
  return {is_table, needs_no_title, agreement, reading.width()};
}

// A spreadsheet that writes decimal commas separates by semicolons, though a file of one column shows none.
bool IsColumnOfCommaNumbers(const Reading& by_semicolons) {
  TypeGuess guess;
  const InferenceRules rules{.expects_decimal_commas = true};
  for (const Line& row : by_semicolons.rows()) guess.Add(row.raw.front(), rules);
  return guess.Resolve(rules).spelling.decimal_mark == ',';
}

Reading GuessDelimiter(const Chunk& chunk, size_t start, const ReadOptions& options) {
  const auto read = [&](const char* delimiter) {
    Dialect dialect = options.dialect;
    dialect.delimiter = delimiter;
    return ReadHead(chunk, start, dialect, options);
  };
  Reading best;
  for (const char* delimiter : kDelimiters) {
    if (chunk.bytes.find(delimiter, start) == std::string_view::npos) continue;
    Reading reading = read(delimiter);
    if (Merit(reading) > Merit(best)) best = std::move(reading);
  }
  if (std::get<0>(Merit(best))) return best;
  Reading by_semicolons = read(";");
  return IsColumnOfCommaNumbers(by_semicolons) ? std::move(by_semicolons) : read(",");
}

// Whether a space follows every delimiter that has a bare value after it.
bool IsPadded(const Reading& reading) {
  if (reading.width() < 2 || reading.dialect.padded) return false;
  const auto is_padded = [](const Line& line) {
    return std::all_of(line.raw.begin() + 1, line.raw.end(),
                       [](auto raw) { return raw.empty() || raw.front() == ' ' || raw.front() == '"'; });
  };
  const Line& header = reading.lines[reading.header];
  // A row that does not fit may have quoted delimiters, which the padding hid.
  return header.raw[1].starts_with(' ') && is_padded(header) &&
         std::ranges::all_of(reading.rows(), [&](const Line& row) { return !reading.Fits(row) || is_padded(row); });
}

bool IsUnit(std::string_view raw) {
  constexpr std::string_view kUnits = " - % $ € £ ¥ EUR USD GBP CHF pcs kg g mm cm km ml ms min °C °F kW kWh ";
  raw = Trim(raw);
  const bool is_bracketed =
      (raw.starts_with('(') && raw.ends_with(')')) || (raw.starts_with('[') && raw.ends_with(']'));
  return (is_bracketed && raw.find_first_of("0123456789") != 1) ||
         kUnits.find(Format(" {} ", raw)) != std::string_view::npos;
}

}  // namespace

bool NamesData(const Line& header, const Line& row) {
  for (size_t column = 0; column < header.width(); ++column) {
    if (ShapeOf(header.raw[column]) == Shape::kWord && ShapeOf(row.raw[column]) >= Shape::kYear) return true;
  }
  return false;
}

size_t UsualWidth(std::span<const Line> lines) {
  std::map<size_t, size_t> counts;
  size_t usual = lines.front().width();
  for (const Line& line : lines) {
    if (++counts[line.width()] >= counts[usual]) usual = line.width();
  }
  return usual;
}

Reading ChooseReading(const Chunk& chunk, size_t start, ReadOptions options) {
  if (options.has_delimiter) return ReadHead(chunk, start, options.dialect, options);
  Reading reading = GuessDelimiter(chunk, start, options);
  if (!IsPadded(reading)) return reading;
  reading.dialect.padded = true;
  return ReadHead(chunk, start, reading.dialect, options);
}

bool HeaderLooksLikeData(const Reading& reading) {
  const Line& header = reading.lines[reading.header];
  const auto row = std::ranges::find_if(reading.rows(), [&](const Line& line) { return reading.Fits(line); });
  if (row == reading.rows().end()) return false;
  std::vector<std::optional<int64_t>> numbers;
  bool only_years = true;
  for (size_t column = 0; column < header.width(); ++column) {
    const Shape above = ShapeOf(header.raw[column]);
    const Shape below = ShapeOf(row->raw[column]);
    if (below <= Shape::kWord) continue;
    if (above <= Shape::kWord || (above == Shape::kOtherData) != (below == Shape::kOtherData)) return false;
    only_years &= above == Shape::kYear;
    numbers.push_back(ParseInteger(header.raw[column]));
  }
  if (only_years) return false;
  // Programs number unnamed columns from 0.
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] != static_cast<int64_t>(i)) return true;
  }
  return numbers.size() < 2;
}

bool HeaderHasTwoRows(const Reading& reading) {
  const Line& header = reading.lines[reading.header];
  const std::span<const Line> rows = reading.rows();
  if (rows.size() < 2 || !reading.Fits(rows[0]) || !reading.Fits(rows[1])) return false;
  const auto is_merged = [](std::string_view left, std::string_view right) { return IsBlank(right) || left == right; };
  const auto is_word = [](std::string_view raw) { return ShapeOf(raw) == Shape::kWord; };
  return std::ranges::adjacent_find(header.raw, is_merged) != header.raw.end() &&
         std::ranges::all_of(rows[0].raw, is_word) && NamesData(rows[0], rows[1]);
}

bool StartsWithUnits(const Reading& reading, std::span<const std::string> nulls) {
  const std::span<const Line> rows = reading.rows();
  if (reading.width() < 2 || rows.size() < 2 || !reading.Fits(rows[0]) || !reading.Fits(rows[1])) return false;
  for (size_t column = 0; column < reading.width(); ++column) {
    const std::string_view raw = rows[0].raw[column];
    if (IsBlank(raw)) continue;
    if (!IsUnit(raw) || std::ranges::count(nulls, raw) > 0 || ShapeOf(rows[1].raw[column]) < Shape::kYear) return false;
  }
  return true;
}

bool RowsEndWithDelimiter(const Reading& reading) {
  return reading.width() > 1 && reading.rows().size() > 1 && std::ranges::all_of(reading.rows(), [&](const Line& row) {
           return row.width() == reading.width() + 1 && row.raw.back().empty();
         });
}

size_t CountUnnamedTail(const Reading& reading) {
  const auto is_unused = [&](size_t column) {
    return std::ranges::all_of(std::span(reading.lines).subspan(reading.header),
                               [&](const Line& line) { return !reading.Fits(line) || IsBlank(line.raw[column]); });
  };
  size_t used = reading.width();
  while (is_unused(used - 1)) --used;
  return reading.width() - used;
}

}  // namespace sluice::csv
