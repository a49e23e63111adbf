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
#include "common/text/vector_runs.h"

namespace sluice {
namespace {

Buffer ValidityOf(Cells cells) {
  Buffer validity(cells.size());
  uint8_t* valid = validity.data<uint8_t>();
  for (size_t row = 0; row < cells.size(); ++row) valid[row] = cells[row].data() != nullptr;
  return validity;
}

// Parses some rows a value at a time, and returns the end of those that are left.
template <typename T, typename Parse>
[[gnu::flatten]] uint32_t* ParseRows(Cells cells, std::span<uint32_t> rows, Column& column, Parse parse) {
  T* values = column.data<T>();
  uint32_t* left = rows.data();
  for (const uint32_t row : rows) {
    T value{};
    if (!parse(cells[row], value)) [[unlikely]]
      *left++ = row;
    values[row] = value;
  }
  return left;
}

template <typename T, bool (*kParse)(std::string_view, T&)>
uint32_t* ParseRows(Cells cells, std::span<uint32_t> rows, Column& column) {
  return ParseRows<T>(cells, rows, column, [](std::string_view cell, T& value) { return kParse(cell, value); });
}

// Copies "1,234.5" without its thousands marks. Leaves a cell as it is if it has none, or they are out of place.
std::string_view Ungroup(std::string_view cell, const Spelling& spelling, Arena& arena) {
  std::string_view rest = cell;
  const size_t sign = text::TakeMinus(rest);
  const size_t first = text::CountLeadingDigits(rest);
  if (first - 1 >= 3 || rest.front() == '0' || first == rest.size() || rest[first] != spelling.thousands_mark)
    return cell;
  char* const begin = arena.Allocate(cell.size());
  char* out = begin + cell.copy(begin, sign + first);
  for (rest.remove_prefix(first); rest.starts_with(spelling.thousands_mark); rest.remove_prefix(4)) {
    if (text::CountLeadingDigits(rest.substr(1)) != 3) return cell;
    out += rest.copy(out, 3, 1);
  }
  return {begin, out + rest.copy(out, rest.size())};
}

std::optional<text::ShortNumber> ShortNumberOf(const Type& type, char mark) {
  if (type.is_integer()) return text::ShortNumber{.max_whole_digits = type.is(TypeKind::kInt) ? 9U : 16U};
  if (!type.is(TypeKind::kDecimal) || type.storage() != Storage::kInt64 || type.scale() >= 8) return std::nullopt;
  return text::ShortNumber{static_cast<size_t>(type.scale()), static_cast<size_t>(type.precision() - type.scale()),
                           mark};
}

bool StartsWithLongCells(Cells cells) {
  constexpr size_t kSampleCells = 8;
  constexpr size_t kShortBytes = 16;
  return std::ranges::any_of(cells.first(std::min(cells.size(), kSampleCells)),
                             [](std::string_view cell) { return cell.size() > kShortBytes; });
}

// The layout that ParseFixedMoments should try, if any. The first value tells which of ISO 8601's it is.
const DateLayout* LayoutOf(const Type& type, const std::optional<DatePattern>& pattern, Cells cells) {
  static const DatePattern kIso[] = {DatePattern("%F"), DatePattern("%F %T"), DatePattern("%FT%T")};
  const bool is_date = type.is(TypeKind::kDate);
  if (!is_date && !type.is(TypeKind::kTimestamp)) return nullptr;
  if (pattern) {
    const DateLayout& layout = pattern->layout();
    const bool has_clock = layout.slots[3].offset == 11 && layout.slots[4].offset == 14 && layout.slots[5].offset == 17;
    const bool date_first =
        std::max({layout.slots[0].offset + 4, layout.slots[1].offset + 2, layout.slots[2].offset + 2}) <= 10;
    const bool fits =
        is_date ? layout.text.size() == 10 && !pattern->has_time() : layout.text.size() == 19 && has_clock;
    return fits && date_first ? &layout : nullptr;
  }
  if (is_date) return &kIso[0].layout();
  const auto first = std::ranges::find_if(cells, [](std::string_view cell) { return cell.data() != nullptr; });
  return first == cells.end() || first->size() != 19 ? nullptr : &kIso[(*first)[10] == 'T' ? 2 : 1].layout();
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
  Column column = Column::Allocate(type, cells.size() + text::kSpareTexts);
  column.size = cells.size();
  if (text::MakeTexts(cells, column.data<Text>())) column.validity = ValidityOf(cells);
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

Column CellParser::ParsePlain(Cells cells, std::vector<uint32_t>& other_rows, bool places_vary) const {
  return ParseQuickly(cells, !(places_vary && type_.is(TypeKind::kDecimal)), other_rows);
}

Column CellParser::ParseQuickly(Cells cells, bool prove, std::vector<uint32_t>& other_rows) const {
  Arena arena;
  std::vector<std::string_view> ungrouped;
  if (spelling_.thousands_mark != 0 && type_.is_numeric()) {
    ungrouped.reserve(cells.size());
    for (const std::string_view cell : cells)
      ungrouped.push_back(cell.empty() ? cell : Ungroup(cell, spelling_, arena));
    cells = ungrouped;
  }
  Column column = Column::Allocate(type_, cells.size());
  const Buffer left_rows((cells.size() + 1) * sizeof(uint32_t));
  text::RunResult run{left_rows.data<uint32_t>()};
  if (type_.is(TypeKind::kDouble)) {
    text::ParseDoubles(cells, spelling_.decimal_mark, prove, column, run);
  } else if (type_.is(TypeKind::kBigint) && StartsWithLongCells(cells)) {
    text::ParseLongIntegers(cells, column, run);
  } else if (const std::optional<text::ShortNumber> shape = ShortNumberOf(type_, spelling_.decimal_mark)) {
    text::ParseShortNumbers(cells, *shape, column, run);
  } else if (const DateLayout* layout = LayoutOf(type_, pattern_, cells)) {
    text::ParseFixedMoments(cells, *layout, column, run);
  } else {
    std::memset(column.values.data(), 0, column.values.size());
    text::ListValues(cells, run);
  }
  if (run.has_nulls) column.validity = ValidityOf(cells);
  other_rows.insert(other_rows.end(), run.left_rows,
                    ParseWordwise(cells, {run.left_rows, run.left_count}, prove, column));
  return column;
}

uint32_t* CellParser::ParseWordwise(Cells cells, std::span<uint32_t> rows, bool prove, Column& column) const {
  if (pattern_) {
    const auto parse = [this]<typename T>(std::string_view cell, T& value) {
      const std::optional<int64_t> parsed = ParseWithPattern(cell);
      value = static_cast<T>(parsed.value_or(0));
      return parsed.has_value();
    };
    return type_.is(TypeKind::kDate) ? ParseRows<int32_t>(cells, rows, column, parse)
                                     : ParseRows<int64_t>(cells, rows, column, parse);
  }
  switch (type_.kind()) {
    case TypeKind::kBool:
      return ParseRows<uint8_t, text::ParsePlainBool>(cells, rows, column);
    case TypeKind::kInt:
      return ParseRows<int32_t, text::ParsePlainInteger>(cells, rows, column);
    case TypeKind::kBigint:
      return ParseRows<int64_t, text::ParsePlainInteger>(cells, rows, column);
    case TypeKind::kDouble:
      return ParseRows<double>(cells, rows, column, text::PlainDouble{spelling_.decimal_mark, prove});
    case TypeKind::kDecimal: {
      const text::PlainDecimal parse{type_.precision(), type_.scale(), spelling_.decimal_mark,
                                     prove ? type_.scale() : 0};
      return type_.storage() == Storage::kInt64 ? ParseRows<int64_t>(cells, rows, column, parse)
                                                : ParseRows<Int128>(cells, rows, column, parse);
    }
    case TypeKind::kTime:
      return ParseRows<int64_t, text::ParsePlainTime>(cells, rows, column);
    case TypeKind::kTimestamp:
      return ParseRows<int64_t, text::ParsePlainTimestamp>(cells, rows, column);
    case TypeKind::kTimestampTz:
      return ParseRows<int64_t, text::ParsePlainTimestampTz>(cells, rows, column);
    default:
      return rows.data() + rows.size();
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
