#include "common/connector/mysql/loader.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/text/format.h"

namespace sluice::mysql {
namespace {

constexpr size_t kLoadBytes = 16 << 20;
constexpr size_t kInsertBytes = 1 << 20;

// An instant is written in UTC, which is the session's zone, and without the offset, which the server would refuse.
Column Spelled(Column column) {
  if (column.type.is(TypeKind::kTimestampTz)) column.type = TypeKind::kTimestamp;
  if (column.type.is(TypeKind::kBool)) {
    Column numbers = Column::Allocate(TypeKind::kInt, column.size);
    std::copy_n(column.data<uint8_t>(), column.size, numbers.data<int32_t>());
    numbers.validity = column.validity;
    column = numbers;
  }
  return column.type.storage() == Storage::kText ? column : FormatColumn(column);
}

class BulkLoader final : public database::Loader {
 public:
  BulkLoader(Link& link, std::string table, std::string columns)
      : link_(link),
        table_(std::move(table)),
        columns_(std::move(columns)),
        by_file_(link.Query("select @@local_infile").at(0).at(0) == "1") {}

  void Add(const Batch& batch) override {
    std::vector<Column> texts;
    for (const Column& column : batch.columns) texts.push_back(Spelled(column));
    for (size_t row = 0; row < batch.rows; ++row) {
      by_file_ ? AppendLine(texts, row) : AppendTuple(texts, row);
      ++rows_;
      if (pending_.size() >= (by_file_ ? kLoadBytes : kInsertBytes)) Finish();
    }
  }

  void Finish() override {
    if (rows_ == 0) return;
    const int64_t stored =
        by_file_ ? link_.LoadLocal(Format("load data local infile 'rows' into table {} character set binary ({})",
                                          table_, columns_),
                                   pending_)
                 : link_.Execute(Format("insert into {} ({}) values {}", table_, columns_, pending_));
    if (stored != rows_) Throw(ErrorKind::kFailed, "MySQL stored {} of {} rows", stored, rows_);
    pending_.clear();
    rows_ = 0;
  }

 private:
  void AppendLine(const std::vector<Column>& texts, size_t row) {
    for (const Column& column : texts) {
      column.IsNull(row) ? void(pending_ += "\\N") : AppendEscaped(column.data<Text>()[row].view(), pending_);
      pending_ += '\t';
    }
    pending_.back() = '\n';
  }

  void AppendTuple(const std::vector<Column>& texts, size_t row) {
    pending_ += rows_ == 0 ? "(" : ",(";
    for (const Column& column : texts) {
      if (column.IsNull(row)) {
        pending_ += "null,";
        continue;
      }
      pending_ += column.type.is(TypeKind::kBytes) ? "_binary'" : "'";
      AppendEscaped(column.data<Text>()[row].view(), pending_);
      pending_ += "',";
    }
    pending_.back() = ')';
  }

  Link& link_;
  std::string table_;
  std::string columns_;
  bool by_file_;
  std::string pending_;
  int64_t rows_ = 0;
};

}  // namespace

void AppendEscaped(std::string_view text, std::string& out) {
  const auto is_special = [](char byte) {
    return byte == '\\' || byte == '\'' || byte == '\t' || byte == '\n' || byte == '\0';
  };
  if (std::ranges::none_of(text, is_special)) {
    out += text;
    return;
  }
  for (const char byte : text) {
    if (is_special(byte)) out += '\\';
    out += byte == '\t' ? 't' : byte == '\n' ? 'n' : byte == '\0' ? '0' : byte;
  }
}

std::unique_ptr<database::Loader> MakeLoader(Link& link, std::string table, std::string columns) {
  return std::make_unique<BulkLoader>(link, std::move(table), std::move(columns));
}

}  // namespace sluice::mysql
