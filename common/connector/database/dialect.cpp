#include "common/connector/database/dialect.h"

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/text/format.h"

namespace sluice::database {

Type StoredType(const Type& type) {
  if (type.is_nested()) return TypeKind::kJson;
  if (type.is(TypeKind::kNull)) return TypeKind::kText;
  return type.is(TypeKind::kTimestampNs) ? TypeKind::kTimestamp : type.WithOrigin({});
}

void ThrowMalformedUrl(std::string_view scheme) {
  Throw(
      ErrorKind::kUsage,
      "the connection's URL is not like {}://USER:PASSWORD@HOST:PORT/DATABASE; in a password, write @ as %40, / as %2F "
      "and % as %25",
      scheme);
}

std::string Enquote(std::string_view text, char quote) {
  if (text.find('\0') != std::string_view::npos) {
    Throw(ErrorKind::kUsage, "{} holds a NUL character, which a database cannot take here", Quoted(text));
  }
  std::string quoted(1, quote);
  for (const char byte : text) quoted.append(byte == quote ? 2 : 1, byte);
  return quoted + quote;
}

std::string Dialect::Name(std::string_view name) const { return Enquote(name, '"'); }

std::string Dialect::TextLiteral(std::string_view text) const { return Enquote(text, '\''); }

std::string Dialect::Literal(const Value& value) const {
  const bool bare = value.type.is_numeric() || value.type.is(TypeKind::kBool);
  return bare ? FormatValue(value) : TextLiteral(FormatValue(value));
}

std::string Dialect::Table(const TableName& table) const {
  return table.schema.empty() ? Name(table.name) : Name(table.schema) + "." + Name(table.name);
}

std::string Dialect::Update(const std::string& table, const std::string& rows, const std::string& condition,
                            std::span<const std::pair<std::string, std::string>> assignments) const {
  std::vector<std::string> parts;
  for (const auto& [column, value] : assignments) parts.push_back(Format("{} = {}", column, value));
  return Format("update {} as t set {} from {} as s where {}", table, Join(parts), rows, condition);
}

std::string Dialect::InsertIfNew(const std::string& table, const std::string& values) const {
  return Format("insert into {} values ({}) on conflict do nothing", table, values);
}

std::string Dialect::Rename(const TableName& table, const std::string& name) const {
  return Format("alter table {} rename to {}", Table(table), Name(name));
}

}  // namespace sluice::database
