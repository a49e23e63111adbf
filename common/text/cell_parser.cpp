#include "common/text/cell_parser.h"

#include <charconv>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/data/column_builder.h"
#include "common/text/json_syntax.h"
#include "common/text/parse_scalar.h"
#include "common/text/plain_values.h"
#include "common/text/spellings.h"
#include "common/text/tokens.h"

namespace sluice {
namespace {

// What the fast parsers read in place of a NULL, so that frequent NULLs cost no mispredicted branch.
constexpr char kNullStandIn[64] = {};

Buffer ValidityOf(Cells cells) {
  Buffer validity(cells.size());
  uint8_t* valid = validity.data<uint8_t>();
  for (size_t row = 0; row < cells.size(); ++row) valid[row] = cells[row].data() != nullptr;
  return validity;
}

// The rest of ParseRun, from the first NULL on: it lists the rows with values first, to spare a branch on each.
template <typename T, typename Parse>
[[gnu::flatten]] void ParseSparse(Cells cells, size_t first, T* values, std::vector<uint32_t>& other_rows,
                                  Parse parse) {
  const Buffer list((cells.size() - first) * sizeof(uint32_t));
  uint32_t* rows = list.data<uint32_t>();
  size_t count = 0;
  for (size_t row = first; row < cells.size(); ++row) {
    values[row] = T{};
    rows[count] = row;
    count += cells[row].data() != nullptr;
  }
  for (const uint32_t row : Rows(rows, count)) {
    if (!parse(cells[row], values[row])) [[unlikely]]
      other_rows.push_back(row);
  }
}

template <typename T, typename Parse>
Column ParseRun(Cells cells, const Type& type, std::vector<uint32_t>& other_rows, Parse parse) {
  Column column = Column::Allocate(type, cells.size());
  T* values = column.data<T>();
  for (size_t row = 0; row < cells.size(); ++row) {
    const std::string_view cell = cells[row];
    if (cell.data() == nullptr) [[unlikely]] {
      column.validity = ValidityOf(cells);
      ParseSparse(cells, row, values, other_rows, parse);
      break;
    }
    T value{};
    if (!parse(cell, value)) [[unlikely]]
      other_rows.push_back(row);
    values[row] = value;
  }
  return column;
}

template <typename T, bool (*kParse)(std::string_view, T&)>
Column ParseRun(Cells cells, const Type& type, std::vector<uint32_t>& other_rows) {
  return ParseRun<T>(cells, type, other_rows,
                     [](std::string_view cell, T& value)
                         __attribute__((flatten, always_inline)) { return kParse(cell, value); });
}

// For types without a fast parser.
Column LeaveAll(Cells cells, const Type& type, std::vector<uint32_t>& other_rows) {
  Column column = Column::Nulls(type, cells.size());
  column.validity = ValidityOf(cells);
  for (size_t row = 0; row < cells.size(); ++row) {
    if (cells[row].data() != nullptr) other_rows.push_back(row);
  }
  return column;
}

Column ParseDecimals(Cells cells, const Type& type, char mark, bool prove, std::vector<uint32_t>& other_rows) {
  const int whole_digits = std::min(type.precision(), kMaxShortDecimalDigits) - type.scale();
  const bool is_short = type.storage() == Storage::kInt64;
  if (type.scale() > 0 && whole_digits > 0) {
    const text::PlainDecimal exact{static_cast<size_t>(type.scale()), static_cast<size_t>(whole_digits), mark};
    if (!is_short) return ParseRun<Int128>(cells, type, other_rows, exact);
    const size_t before = other_rows.size();
    Column column = ParseRun<int64_t>(cells, type, other_rows, exact);
    if (prove) return column;
    const text::ShortDecimal any{type.precision(), type.scale(), mark};
    const auto parsed = [&](uint32_t row) { return any(cells[row], column.data<int64_t>()[row]); };
    other_rows.erase(std::remove_if(other_rows.begin() + before, other_rows.end(), parsed), other_rows.end());
    return column;
  }
  if (prove || !is_short) return LeaveAll(cells, type, other_rows);
  return ParseRun<int64_t>(cells, type, other_rows, text::ShortDecimal{type.precision(), type.scale(), mark});
}

template <typename Stored, typename T>
bool Store(const std::optional<T>& value, Column& column, size_t row) {
  if (value) column.data<Stored>()[row] = static_cast<Stored>(*value);
  return value.has_value();
}

// The reverse of how bytes are formatted: "\xAB" is one byte.
std::optional<std::string> ParseBytes(std::string_view text) {
  std::string bytes;
  for (size_t escape = text.find('\\'); escape != text.npos; escape = text.find('\\')) {
    uint8_t byte = 0;
    if (text.size() < escape + 4 || text[escape + 1] != 'x') return std::nullopt;
    const char* digits = text.data() + escape + 2;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
    bytes.append(text, 0, escape) += static_cast<char>(byte);
    text.remove_prefix(escape + 4);
  }
  return bytes.append(text);
}

}  // namespace

std::vector<std::string_view> CellsOf(const Column& texts) {
  std::vector<std::string_view> cells(texts.size);
  const Text* values = texts.data<Text>();
  for (size_t row = 0; row < texts.size; ++row) {
    if (!texts.IsNull(row)) cells[row] = values[row].view();
  }
  return cells;
}

Column ViewCells(Cells cells, const Type& type) {
  Column column = Column::Allocate(type, cells.size());
  Text* texts = column.data<Text>();
  bool has_nulls = false;
  for (size_t row = 0; row < cells.size(); ++row) {
    const std::string_view cell = cells[row];
    has_nulls |= cell.data() == nullptr;
    texts[row] = Text::FromPadded(cell.data() == nullptr ? kNullStandIn : cell.data(), cell.size());
  }
  if (has_nulls) column.validity = ValidityOf(cells);
  return column;
}

Column ParseColumn(const Column& texts, const Type& type, const Spelling& spelling, RowErrors& errors) {
  if (type.is(TypeKind::kText)) {
    Column same = texts;
    same.type = type;
    return same;
  }
  return CellParser(type, spelling).Parse(CellsOf(texts), errors);
}

CellParser::CellParser(Type type, Spelling spelling) : type_(std::move(type)), spelling_(std::move(spelling)) {
  if (!spelling_.date_format.empty() && text::IsTemporal(type_)) pattern_.emplace(spelling_.date_format);
}

Column CellParser::Parse(Cells cells, RowErrors& errors) const {
  if (type_.storage() == Storage::kText) return ParseTexts(cells, errors);
  std::vector<uint32_t> other_rows;
  Column column = ParseQuickly(cells, false, other_rows);
  for (const uint32_t row : other_rows) {
    if (ParseOne(cells[row], column, row)) continue;
    column.SetNull(row);
    errors.push_back({row, Complaint(cells[row])});
  }
  return column;
}

Column CellParser::ParsePlain(Cells cells, std::vector<uint32_t>& other_rows) const {
  return ParseQuickly(cells, true, other_rows);
}

Column CellParser::ParseQuickly(Cells cells, bool prove, std::vector<uint32_t>& other_rows) const {
  if (pattern_) {
    const auto parse = [this]<typename T>(std::string_view cell, T& value) {
      const std::optional<int64_t> parsed = ParseWithPattern(cell);
      value = static_cast<T>(parsed.value_or(0));
      return parsed.has_value();
    };
    return type_.is(TypeKind::kDate) ? ParseRun<int32_t>(cells, type_, other_rows, parse)
                                     : ParseRun<int64_t>(cells, type_, other_rows, parse);
  }
  switch (type_.kind()) {
    case TypeKind::kBool:
      return ParseRun<uint8_t, text::ParsePlainBool>(cells, type_, other_rows);
    case TypeKind::kInt:
      return ParseRun<int32_t, text::ParsePlainInteger>(cells, type_, other_rows);
    case TypeKind::kBigint:
      return ParseRun<int64_t, text::ParsePlainInteger>(cells, type_, other_rows);
    case TypeKind::kDouble:
      return ParseRun<double>(cells, type_, other_rows, text::PlainDouble{spelling_.decimal_mark, prove});
    case TypeKind::kDecimal:
      return ParseDecimals(cells, type_, spelling_.decimal_mark, prove, other_rows);
    case TypeKind::kDate:
      return ParseRun<int32_t, text::ParsePlainDate>(cells, type_, other_rows);
    case TypeKind::kTime:
      return ParseRun<int64_t, text::ParsePlainTime>(cells, type_, other_rows);
    case TypeKind::kTimestamp:
      return ParseRun<int64_t, text::ParsePlainTimestamp>(cells, type_, other_rows);
    case TypeKind::kTimestampTz:
      return ParseRun<int64_t, text::ParsePlainTimestampTz>(cells, type_, other_rows);
    default:
      return LeaveAll(cells, type_, other_rows);
  }
}

Column CellParser::ParseTexts(Cells cells, RowErrors& errors) const {
  ColumnBuilder builder(type_);
  builder.Reserve(cells.size());
  for (uint32_t row = 0; row < cells.size(); ++row) {
    const std::string_view cell = cells[row];
    if (cell.data() == nullptr) {
      builder.AppendNull();
    } else if (type_.is(TypeKind::kText) || (type_.is(TypeKind::kJson) && text::IsJson(cell))) {
      builder.AppendText(cell);
    } else if (const auto bytes = type_.is(TypeKind::kBytes) ? ParseBytes(cell) : std::nullopt) {
      builder.AppendText(*bytes);
    } else {
      builder.AppendNull();
      errors.push_back({row, Complaint(cell)});
    }
  }
  return builder.Finish();
}

std::optional<int64_t> CellParser::ParseWithPattern(std::string_view text) const {
  const std::optional<int64_t> microseconds = pattern_->Parse(text);
  if (!microseconds) return std::nullopt;
  if (type_.is(TypeKind::kDate)) return DayOfTimestamp(*microseconds);
  if (type_.is(TypeKind::kTime)) return TimeOfTimestamp(*microseconds);
  if (!type_.is(TypeKind::kTimestampNs)) return microseconds;
  int64_t nanoseconds = 0;
  return __builtin_mul_overflow(*microseconds, 1000, &nanoseconds) ? std::nullopt : std::optional(nanoseconds);
}

bool CellParser::ParseNumber(std::string_view text, Column& column, size_t row) const {
  if (type_.is(TypeKind::kDouble)) return Store<double>(ParseDouble(text), column, row);
  if (type_.is(TypeKind::kFloat)) return Store<float>(ParseFloat(text), column, row);
  if (type_.is(TypeKind::kDecimal)) {
    const std::optional<Int128> value = ParseDecimal(text, type_.precision(), type_.scale());
    return type_.storage() == Storage::kInt64 ? Store<int64_t>(value, column, row) : Store<Int128>(value, column, row);
  }
  const std::optional<int64_t> value = ParseInteger(text);
  if (type_.is(TypeKind::kBigint)) return Store<int64_t>(value, column, row);
  return value >= INT32_MIN && value <= INT32_MAX && Store<int32_t>(value, column, row);
}

bool CellParser::ParseOne(std::string_view text, Column& column, size_t row) const {
  if (type_.is_numeric()) {
    if (spelling_.decimal_mark == '.' && spelling_.thousands_mark == 0) return ParseNumber(text, column, row);
    const std::optional<text::PlainNumber> plain = text::RemoveMarks(Trim(text), spelling_.decimal_mark);
    return plain && (plain->thousands_mark == 0 || plain->thousands_mark == spelling_.thousands_mark) &&
           ParseNumber(plain->text, column, row);
  }
  if (pattern_) {
    return type_.is(TypeKind::kDate) ? Store<int32_t>(ParseWithPattern(text), column, row)
                                     : Store<int64_t>(ParseWithPattern(text), column, row);
  }
  switch (type_.kind()) {
    case TypeKind::kBool:
      return Store<uint8_t>(ParseBool(text), column, row);
    case TypeKind::kDate:
      return Store<int32_t>(ParseDate(text), column, row);
    case TypeKind::kTime:
      return Store<int64_t>(ParseTime(text), column, row);
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return Store<int64_t>(ParseTimestamp(text), column, row);
    case TypeKind::kTimestampNs:
      return Store<int64_t>(ParseTimestampNs(text), column, row);
    case TypeKind::kInterval:
      return Store<Interval>(ParseInterval(text), column, row);
    default:
      return false;
  }
}

std::string CellParser::Complaint(std::string_view text) const {
  const char* article = type_.is(TypeKind::kInt) || type_.is(TypeKind::kInterval) ? "an" : "a";
  std::string complaint = Format("{} is not {} {}", Quoted(text), article, type_.ToString());
  if (pattern_) return complaint + " of the form " + spelling_.date_format;
  if (type_.is_numeric() && spelling_.decimal_mark == ',') return complaint + " with a decimal comma";
  return complaint;
}

}  // namespace sluice
