#include "common/text/format.h"

#include <simdutf.h>

#include <algorithm>
#include <cmath>

#include "common/base/strings.h"
#include "common/data/column_builder.h"
#include "common/text/format_scalar.h"

namespace sluice {
namespace {

constexpr char kHexDigits[] = "0123456789ABCDEF";

void AppendHex(unsigned char byte, std::string& out) {
  out += kHexDigits[byte >> 4];
  out += kHexDigits[byte & 15];
}

void AppendScalar(const Column& column, size_t row, std::string& out) {
  char bytes[kMaxScalarBytes];
  std::string_view text;
  WriteScalars(column, row, {&text, 1}, bytes);
  out += text;
}

void AppendBytes(std::string_view bytes, std::string& out) {
  for (const char byte : bytes) {
    if (byte >= ' ' && byte <= '~' && byte != '\\' && byte != '\'' && byte != '"') {
      out += byte;
    } else {
      AppendHex(byte, out += "\\x");
    }
  }
}

void AppendSqlQuoted(std::string_view text, std::string& out) {
  out += '\'';
  for (const char character : text) {
    if (character == '\'' || character == '\\') out += '\\';
    out += character;
  }
  out += '\'';
}

void AppendSql(const Column& column, size_t row, std::string& out);

// A value inside a list or struct, quoted where it could be taken for their punctuation.
void AppendSqlMember(const Column& column, size_t row, std::string& out) {
  if (column.IsNull(row) || column.type.is_nested() || column.type.is(TypeKind::kJson)) {
    return AppendSql(column, row, out);
  }
  std::string text;
  AppendSql(column, row, text);
  if (text.empty() || Trim(text) != text || EqualsIgnoreCase(text, "null") ||
      text.find_first_of("\"'(),:=[]{}") != std::string::npos) {
    AppendSqlQuoted(text, out);
  } else {
    out += text;
  }
}

// How a notation writes what is inside lists and structs.
struct Notation {
  std::string_view comma;
  std::string_view colon;
  void (*append_name)(std::string_view name, std::string& out);
  void (*append_value)(const Column& column, size_t row, std::string& out);
};

void AppendNested(const Column& column, size_t row, const Notation& notation, std::string& out) {
  if (column.type.is(TypeKind::kList)) {
    const ListEntry entry = column.data<ListEntry>()[row];
    out += '[';
    for (uint32_t i = 0; i < entry.size; ++i) {
      if (i > 0) out += notation.comma;
      notation.append_value(column.children[0], entry.offset + i, out);
    }
    out += ']';
    return;
  }
  out += '{';
  for (size_t i = 0; i < column.children.size(); ++i) {
    if (i > 0) out += notation.comma;
    notation.append_name(column.type.fields()[i].name, out);
    notation.append_value(column.children[i], row, out += notation.colon);
  }
  out += '}';
}

bool HoldsUtf8(const Type& type) { return type.is(TypeKind::kText) || type.is(TypeKind::kJson); }

void AppendSql(const Column& column, size_t row, std::string& out) {
  if (column.IsNull(row) || column.type.is(TypeKind::kNull)) {
    out += "NULL";
  } else if (column.type.is_nested()) {
    AppendNested(column, row, {", ", ": ", AppendSqlQuoted, AppendSqlMember}, out);
  } else if (IsScalar(column.type)) {
    AppendScalar(column, row, out);
  } else if (HoldsUtf8(column.type)) {
    out += column.data<Text>()[row].view();
  } else {
    AppendBytes(column.data<Text>()[row].view(), out);
  }
}

Column FormatScalars(const Column& column) {
  constexpr size_t kRunRows = 128;
  char bytes[kRunRows * kMaxScalarBytes];
  std::string_view cells[kRunRows];
  Column texts = Column::Allocate(TypeKind::kText, column.size);
  Arena arena;
  for (size_t first = 0; first < column.size; first += kRunRows) {
    const size_t count = std::min(kRunRows, column.size - first);
    WriteScalars(column, first, {cells, count}, bytes);
    for (size_t i = 0; i < count; ++i) {
      texts.data<Text>()[first + i] = arena.Copy(Text::FromPadded(cells[i].data(), cells[i].size()));
    }
  }
  texts.validity = column.validity;
  texts.owners = arena.blocks();
  return texts;
}

// JSON has no spelling for NaN and the infinities, so they become strings.
bool IsJsonLiteral(const Column& column, size_t row) {
  if (column.type.is(TypeKind::kDouble)) return std::isfinite(column.data<double>()[row]);
  if (column.type.is(TypeKind::kFloat)) return std::isfinite(column.data<float>()[row]);
  return column.type.is_numeric() || column.type.is(TypeKind::kBool) || column.type.is(TypeKind::kJson);
}

void AppendJsonEscaped(std::string_view utf8, std::string& out) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  size_t copied = 0;
  for (size_t i = 0; i < utf8.size(); ++i) {
    const auto byte = static_cast<unsigned char>(utf8[i]);
    if (byte >= ' ' && byte != '"' && byte != '\\') continue;
    out.append(utf8, copied, i - copied) += '\\';
    copied = i + 1;
    if (const size_t special = kSpecial.find(utf8[i]); special != kSpecial.npos) {
      out += kLetters[special];
    } else {
      AppendHex(byte, out += "u00");
    }
  }
  out.append(utf8, copied);
}

}  // namespace

Column FormatColumn(const Column& column) {
  if (HoldsUtf8(column.type)) {
    Column texts = column;
    texts.type = TypeKind::kText;
    return texts;
  }
  if (column.type.is(TypeKind::kNull)) return Column::Nulls(TypeKind::kText, column.size);
  if (IsScalar(column.type)) return FormatScalars(column);
  return FormatRows(column, AppendSql);
}

Column FormatRows(const Column& column, void (*append)(const Column& column, size_t row, std::string& out)) {
  ColumnBuilder builder(TypeKind::kText);
  std::string text;
  for (size_t row = 0; row < column.size; ++row) {
    if (column.IsNull(row)) {
      builder.AppendNull();
      continue;
    }
    text.clear();
    append(column, row, text);
    builder.AppendText(text);
  }
  return builder.Finish();
}

std::string FormatValue(const Value& value) {
  std::string text;
  AppendSql(value.Repeat(1), 0, text);
  return text;
}

void AppendJson(const Column& column, size_t row, std::string& out) {
  if (column.IsNull(row) || column.type.is(TypeKind::kNull)) {
    out += "null";
  } else if (column.type.is_nested()) {
    AppendNested(column, row, {",", ":", AppendJsonString, AppendJson}, out);
  } else if (IsJsonLiteral(column, row)) {
    AppendSql(column, row, out);
  } else if (column.type.is(TypeKind::kText)) {
    AppendJsonString(column.data<Text>()[row].view(), out);
  } else {
    std::string text;
    AppendSql(column, row, text);
    AppendJsonString(text, out);
  }
}

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  while (!text.empty()) {
    const simdutf::result valid = simdutf::validate_utf8_with_errors(text.data(), text.size());
    if (valid.error == simdutf::SUCCESS) {
      AppendJsonEscaped(text, out);
      break;
    }
    AppendJsonEscaped(text.substr(0, valid.count), out);
    out += "\uFFFD";
    text.remove_prefix(valid.count + 1);
  }
  out += '"';
}

}  // namespace sluice
