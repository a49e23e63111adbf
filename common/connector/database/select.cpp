#include "common/connector/database/select.h"

#include <simdutf.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/text/calendar.h"
#include "common/text/parse.h"

namespace sluice::database {
namespace {

constexpr size_t kMaxBatchBytes = 4 << 20;
constexpr size_t kRowsBetweenSizeChecks = 16;
// The days of the years 1 to 9999, which every server spells as we do.
constexpr int64_t kFirstCommonDay = -719'162;
constexpr int64_t kLastCommonDay = 2'932'896;

class Translator {
 public:
  Translator(const Dialect& dialect, std::span<const ServerColumn> columns, const ScanRequest& request)
      : dialect_(dialect), columns_(columns), request_(request) {}

  std::optional<std::string> Condition(const Expr& expr) const {
    if (expr.kind != Expr::Kind::kCall) return std::nullopt;
    const std::string& name = expr.name;
    const bool logical = name == "and" || name == "or" || name == "not";
    const bool equality = name == "=" || name == "<>" || name == "in";
    const bool ordering = name == "<" || name == "<=" || name == ">" || name == ">=";
    const bool null_test = name == "is_null" || name == "is_not_null";
    if (!logical && !equality && !ordering && !null_test) return std::nullopt;
    if (ordering && expr.arguments[0]->type.is(TypeKind::kText)) return std::nullopt;
    // Two columns of different collations could not be compared.
    if (!logical && ColumnsOf(expr).size() != 1) return std::nullopt;
    std::vector<std::string> parts;
    for (const ExprPtr& argument : expr.arguments) {
      const auto part = logical ? Condition(*argument) : Operand(*argument);
      if (!part) return std::nullopt;
      parts.push_back(*part);
    }
    if (name == "not") return Format("not ({})", parts[0]);
    if (null_test) return Format("{} is {}null", parts[0], name == "is_null" ? "" : "not ");
    if (name == "in") return Format("{} in ({})", parts[0], Join(std::span(parts).subspan(1)));
    const std::string joined = Join(parts, " " + name + " ");
    return logical ? "(" + joined + ")" : joined;
  }

 private:
  std::optional<std::string> Operand(const Expr& expr) const {
    if (expr.kind == Expr::Kind::kLiteral)
      return IsPlain(expr.literal) ? std::optional(dialect_.Literal(expr.literal)) : std::nullopt;
    if (expr.kind == Expr::Kind::kCall) {
      const bool widens = expr.name == "cast" && expr.type.is_integer() && !TraitsOf(expr).can_fail &&
                          expr.arguments[0]->type.is_integer();
      const bool rescales = expr.name == "cast" && expr.type.is(TypeKind::kDecimal) &&
                            expr.arguments[0]->type.is(TypeKind::kDecimal) &&
                            expr.type.scale() >= expr.arguments[0]->type.scale();
      return widens || rescales ? Operand(*expr.arguments[0]) : std::nullopt;
    }
    const auto read = std::ranges::find(request_.columns, expr.column, [](const ScanColumn& c) { return c.column.id; });
    if (read == request_.columns.end() || !read->path.empty() || !columns_[read->field].comparable) return std::nullopt;
    return dialect_.Name(columns_[read->field].name);
  }

  static bool IsPlain(const Value& value) {
    if (value.is_null || value.text.find('\0') != std::string::npos) return false;
    const bool is_time = value.type.is(TypeKind::kTimestamp) || value.type.is(TypeKind::kTimestampTz);
    if (!is_time && !value.type.is(TypeKind::kDate)) return true;
    const Int128 day = is_time ? value.integer / kMicrosecondsPerDay : value.integer;
    return day > kFirstCommonDay && day <= kLastCommonDay;
  }

  const Dialect& dialect_;
  std::span<const ServerColumn> columns_;
  const ScanRequest& request_;
};

// A database may hold any bytes in a text column.
void RejectInvalidText(Column& column, RowErrors& errors) {
  for (uint32_t row = 0; row < column.size; ++row) {
    Text& text = column.data<Text>()[row];
    const bool is_short_ascii = text.is_inline() && ((text.head() >> 32 | text.tail()) & 0x8080808080808080) == 0;
    if (is_short_ascii || simdutf::validate_utf8(text.data(), text.size())) continue;
    errors.push_back({row, "the text is not valid UTF-8; declare the column as bytes"});
    text = {};
    column.SetNull(row);
  }
}

}  // namespace

std::optional<std::string> TryPushDown(const Dialect& dialect, std::span<const ServerColumn> columns,
                                       const ScanRequest& request, const Expr& filter) {
  return Translator(dialect, columns, request).Condition(filter);
}

std::string SelectExpression(const Dialect& dialect, const ServerColumn& column) {
  return column.select_prefix + dialect.Name(column.name) + column.select_suffix;
}

std::string Select::ToSql(const Dialect& dialect, std::span<const ServerColumn> columns) const {
  std::vector<std::string> list;
  for (const uint32_t field : fields) list.push_back(SelectExpression(dialect, columns[field]));
  return Format("select {} from {}{}{}{}{}", list.empty() ? "1" : Join(list), from, conditions.empty() ? "" : " where ",
                Join(conditions, " and "), order.empty() ? "" : " order by ", order);
}

BatchStream::BatchStream(std::unique_ptr<RowStream> rows, std::span<const ServerColumn> columns,
                         std::span<const uint32_t> fields)
    : rows_(std::move(rows)), columns_(columns), fields_(fields) {
  for (const uint32_t field : fields) builders_.emplace_back(columns[field].selected);
}

std::optional<DecodedBatch> BatchStream::Next() {
  if (rows_ == nullptr) return std::nullopt;
  for (ColumnBuilder& builder : builders_) builder.Reserve(kBatchRows);
  const auto is_full = [&](size_t rows) {
    if (rows == 0 || rows % kRowsBetweenSizeChecks != 0) return false;
    size_t bytes = 0;
    for (const ColumnBuilder& builder : builders_) bytes += builder.bytes() - kBatchRows * builder.type().width();
    return rows >= kBatchRows || bytes > kMaxBatchBytes;
  };
  std::vector<RowErrors> errors(fields_.size());
  DecodedBatch batch{.fields = std::vector<Column>(columns_.size()), .errors = std::vector<RowErrors>(columns_.size())};
  for (; !is_full(batch.rows); ++batch.rows) {
    if (rows_->Next(builders_, errors)) continue;
    rows_.reset();
    break;
  }
  for (size_t i = 0; i < fields_.size(); ++i) {
    const Type& type = columns_[fields_[i]].type;
    Column column = builders_[i].Finish();
    if (type.is(TypeKind::kText) || type.is(TypeKind::kJson)) RejectInvalidText(column, errors[i]);
    if (type.is(TypeKind::kBytes)) column.type = type;
    batch.fields[fields_[i]] = column.type == type ? std::move(column) : ParseColumn(column, type, {}, errors[i]);
    batch.errors[fields_[i]] = std::move(errors[i]);
  }
  return batch;
}

}  // namespace sluice::database
