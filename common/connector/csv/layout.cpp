#include "common/connector/csv/layout.h"

#include <simdutf.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/text/encodings.h"
#include "common/text/inference.h"
#include "common/text/parse_scalar.h"
#include "common/text/table_options.h"

namespace sluice::csv {
namespace {

constexpr size_t kHeadBytes = 32 << 10;
constexpr size_t kMaxHeadRecords = 50;
constexpr size_t kMaxTitleLines = 20;
// Where two fit equally, the earlier wins: values hold it less often.
constexpr const char* kDelimiters[] = {"\t", ";", "|", ","};

// A record with a value in it.
struct Line {
  size_t start = 0;
  Record record;
  std::vector<std::string_view> raw;
  size_t values = 0;
  int64_t empty_lines_before = 0;

  size_t width() const { return raw.size(); }
  bool is_sound() const { return record.flaw == Flaw::kNone; }
};

// The start of a file as one dialect reads it.
struct Reading {
  Dialect dialect;
  std::vector<Line> lines;
  size_t header = 0;  // The lines before it are the title.

  size_t width() const { return lines.empty() ? 0 : lines[header].width(); }
  bool Fits(const Line& line) const { return line.is_sound() && line.width() == width(); }
  std::span<const Line> rows() const { return std::span(lines).subspan(std::min(header + 1, lines.size())); }
};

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

// Whether a word in `header` stands above a number or date.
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

Reading ChooseReading(const Chunk& chunk, size_t start, ReadOptions options) {
  if (options.has_delimiter) return ReadHead(chunk, start, options.dialect, options);
  Reading reading = GuessDelimiter(chunk, start, options);
  if (!IsPadded(reading)) return reading;
  reading.dialect.padded = true;
  return ReadHead(chunk, start, reading.dialect, options);
}

// Whether the first line has numbers or dates wherever the rows have, and is not a run of years or column numbers.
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

// Whether the first line holds captions over groups of columns, as merged cells are saved, and the next their names.
bool HeaderHasTwoRows(const Reading& reading) {
  const Line& header = reading.lines[reading.header];
  const std::span<const Line> rows = reading.rows();
  if (rows.size() < 2 || !reading.Fits(rows[0]) || !reading.Fits(rows[1])) return false;
  const auto is_merged = [](std::string_view left, std::string_view right) { return IsBlank(right) || left == right; };
  const auto is_word = [](std::string_view raw) { return ShapeOf(raw) == Shape::kWord; };
  return std::ranges::adjacent_find(header.raw, is_merged) != header.raw.end() &&
         std::ranges::all_of(rows[0].raw, is_word) && NamesData(rows[0], rows[1]);
}

// Whether every row ends with a delimiter that the header lacks.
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

// Finds the layout in one chunk from the start of a file.
class LayoutFinder {
 public:
  LayoutFinder(Window& window, const Chunk& chunk, ReadOptions options)
      : window_(window), chunk_(chunk), options_(std::move(options)) {}

  // Nothing if it needs a longer chunk.
  std::optional<Layout> Find() {
    SkipByteOrderMark();
    TakeSeparatorLine();
    if (!SkipLines()) return std::nullopt;
    const Reading reading = ChooseReading(chunk_, start_, options_);
    constexpr size_t kEnoughLines = 3;
    if (!chunk_.is_last && reading.lines.size() < (chunk_.bytes.size() < kMaxRecordBytes / 16 ? kEnoughLines : 1)) {
      return std::nullopt;
    }
    layout_.dialect = reading.dialect;
    if (reading.lines.empty()) {
      layout_.data_offset = window_.OffsetOf(0, chunk_.bytes.size());
    } else if (options_.header == false) {
      NameByPosition(reading);
    } else {
      ReadHeader(reading);
    }
    return std::move(layout_);
  }

 private:
  [[noreturn]] void Fail(size_t place, std::string_view problem) const {
    Window from_start(window_.file());
    Throw(ErrorKind::kFailed, "{}:{}: {}", window_.file().path(), LineCounter(from_start).LineAt(place), problem);
  }

  void SkipByteOrderMark() {
    const std::string_view bytes = chunk_.bytes;
    if (bytes.starts_with(kByteOrderMark)) start_ = kByteOrderMark.size();
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
      Fail(0, "the file is UTF-16, not UTF-8; set encoding: utf-16");
    }
  }

  // A spreadsheet's `sep=;`.
  void TakeSeparatorLine() {
    const size_t end = FindLineEnd(chunk_.bytes.substr(0, start_ + 16), start_);
    if (end == std::string_view::npos) return;
    std::string_view line = WithoutReturn(chunk_.bytes.substr(start_, end - start_));
    if (line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
    if (line.size() != 5 || !EqualsIgnoreCase(line.substr(0, 4), "sep=")) return;
    if (!options_.has_delimiter) options_.dialect.delimiter = line.substr(4);
    options_.has_delimiter = true;
    // `skip` counts every line of the file.
    if (options_.skip.value_or(0) == 0) start_ = end + 1;
  }

  bool SkipLines() {
    for (; layout_.title_lines < options_.skip.value_or(0); ++layout_.title_lines) {
      const size_t end = FindLineEnd(chunk_.bytes, start_);
      if (end == std::string_view::npos) return chunk_.is_last;
      start_ = end + 1;
    }
    return true;
  }

  void CheckWidth(const Line& line, size_t width) const {
    if (width > kMaxColumns) Fail(line.start, Format("{} columns are more than the limit of {}", width, kMaxColumns));
  }

  void NameByPosition(const Reading& reading) {
    const size_t width = UsualWidth(reading.lines);
    CheckWidth(reading.lines.front(), width);
    const bool declared = options_.declared_names.size() == width;
    layout_.names = UniqueNames(std::vector<std::string>(width));
    if (declared && !std::ranges::is_permutation(options_.declared_names, layout_.names)) {
      layout_.names = options_.declared_names;
    }
    layout_.data_offset = window_.OffsetOf(0, start_);
  }

  void CheckHeader(const Reading& reading) const {
    const Line& header = reading.lines[reading.header];
    const std::string_view bytes = chunk_.bytes.substr(header.start, header.record.next() - header.start);
    if (!simdutf::validate_utf8(bytes.data(), bytes.size()) || bytes.find('\0') != std::string_view::npos) {
      Fail(header.start, "the header is not UTF-8 text; name the file's encoding, as in encoding: windows-1252");
    }
    if (!header.is_sound())
      Fail(header.start, "the header has a stray quote; mend it, or set `quote`, `escape` or `skip`");
    CheckWidth(header, header.width());
    if (!options_.header && HeaderLooksLikeData(reading)) {
      Fail(header.start,
           "the first row looks like data; set header: false, or header: true if it does name the columns");
    }
    if (!options_.header && !options_.skip && HeaderHasTwoRows(reading)) {
      Fail(reading.rows().front().start,
           "this looks like a second row of the header; set `skip` to the number of lines above it, or header: true "
           "if it is data");
    }
  }

  // Files that were joined end to end repeat their header. Only numbers or dates below it prove that it is no data.
  void NoteHeaderLine(const Reading& reading) {
    const Line& header = reading.lines[reading.header];
    const bool could_be_values = std::ranges::all_of(header.raw, [](std::string_view raw) { return raw.size() <= 1; });
    const bool names_data = std::ranges::any_of(
        reading.rows(), [&](const Line& row) { return reading.Fits(row) && NamesData(header, row); });
    const OddRow fate = options_.repeated_header.value_or(names_data                               ? OddRow::kSkip
                                                          : could_be_values || header.width() == 1 ? OddRow::kKeep
                                                                                                   : OddRow::kReject);
    const std::string_view line =
        WithoutReturn(chunk_.bytes.substr(header.start, header.record.ends.back() - header.start));
    if (fate == OddRow::kKeep || line.size() < kByteOrderMark.size()) return;
    layout_.header_line = line;
    layout_.skips_repeated_header = fate == OddRow::kSkip;
  }

  void ReadHeader(const Reading& reading) {
    CheckHeader(reading);
    NoteHeaderLine(reading);
    const Line& header = reading.lines[reading.header];
    std::vector<std::string> names;
    std::string scratch;
    layout_.quotes_everything = true;
    for (const std::string_view raw : header.raw) {
      const FieldValue name = DecodeField(raw, reading.dialect, scratch);
      layout_.quotes_everything &= name.quoted || raw.empty();
      names.emplace_back(Trim(name.text));
    }
    const bool rows_are_longer = !options_.keep_unnamed_tail && RowsEndWithDelimiter(reading);
    if (rows_are_longer) names.emplace_back();
    if (!options_.keep_unnamed_tail) layout_.unnamed_tail = rows_are_longer ? 1 : CountUnnamedTail(reading);
    layout_.names = UniqueNames(std::move(names));
    layout_.title_lines += static_cast<int64_t>(reading.header);
    for (size_t line = 0; line <= reading.header; ++line) layout_.empty_lines += reading.lines[line].empty_lines_before;
    layout_.data_offset = window_.OffsetOf(0, header.record.next());
    // After a bare CR another file might go on with LF. One column says nothing of the delimiter.
    const std::string_view preamble = chunk_.bytes.substr(0, layout_.data_offset);
    if (preamble.ends_with('\n') && header.width() > 1 && !rows_are_longer) layout_.preamble = preamble;
  }

  Window& window_;
  Chunk chunk_;
  ReadOptions options_;
  size_t start_ = 0;
  Layout layout_;
};

}  // namespace

Layout FindLayout(Window& window, const ReadOptions& options) {
  for (size_t size = kHeadBytes;; size = window.Enlarge(0, size)) {
    if (std::optional<Layout> layout = LayoutFinder(window, window.Load(0, size), options).Find()) return *layout;
  }
}

bool SharesLayout(Window& window, const Layout& other) {
  constexpr size_t kPageBytes = 4 << 10;
  if (other.preamble.empty()) return false;
  const Chunk chunk = window.Load(0, std::max(other.preamble.size(), kPageBytes));
  return chunk.bytes.starts_with(other.preamble) && window.OffsetOf(0, other.preamble.size()) == other.data_offset;
}

}  // namespace sluice::csv
