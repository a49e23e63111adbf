#include "common/connector/database/merge.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice::database {
namespace {

// In its statements the target is t, and the staged rows are s.
class Merger {
 public:
  Merger(Connection& connection, const Destination& destination, const std::string& staged, const std::string& table)
      : connection_(connection),
        destination_(destination),
        dialect_(destination.dialect()),
        table_(table),
        rows_(staged) {
    for (uint32_t place = 0; place < destination.columns.size(); ++place) {
      const ServerColumn& column = destination.columns[place].column;
      const std::string name = dialect_.Name(column.name);
      const std::string value =
          column.cast_from_text ? Format("cast(s.{} as {})", name, column.declaration) : "s." + name;
      values_.push_back(value);
      if (std::ranges::count(destination.keys, place) > 0) {
        keys_.push_back(value);
        same_key_.push_back(Format("t.{} = {}", name, value));
      } else {
        assignments_.emplace_back(name, value);
        same_values_.push_back(dialect_.Same(column, "t." + name, value));
      }
    }
  }

  void Insert(const std::string& more_columns = "", const std::string& more_values = "",
              const std::string& unless = "") {
    connection_.Execute(
        Format("insert into {} ({}{}) {} select {}{} from {} as s{}", table_, destination_.ColumnList(), more_columns,
               dialect_.InsertOptions(), Join(values_), more_values, rows_,
               unless.empty() ? "" : Format(" where not exists (select 1 from {} as t where {})", table_, unless)));
  }

  void Upsert() {
    SettleKeys();
    if (!assignments_.empty() && destination_.exists) {
      connection_.Execute(dialect_.Update(table_, rows_, Format("{} and {}", SameKey(), Differs()), assignments_));
    }
    Insert("", "", destination_.exists ? SameKey() : "");
  }

  void KeepHistory(int64_t now_microseconds) {
    SettleKeys();
    const Period period{dialect_.Name(destination_.validity[0].name), dialect_.Name(destination_.validity[1].name),
                        dialect_.Literal(Value::Integer(TypeKind::kTimestampTz,
                                                        destination_.as_of_microseconds.value_or(now_microseconds)))};
    if (destination_.as_of_microseconds) {
      RefuseIfLaterIsLoaded(period);
      UndoWhatIsCorrected(period);
    }
    const auto& [from, to, now] = period;
    const std::string current = Format("{} and t.{} is null", SameKey(), to);
    if (!assignments_.empty()) {
      const std::pair<std::string, std::string> end = {to, now};
      connection_.Execute(dialect_.Update(table_, rows_, Format("{} and {}", current, Differs()), {&end, 1}));
    }
    if (destination_.closes_missing) {
      connection_.Execute(
          Format("update {0} as t set {1} = {2} where t.{1} is null and not {3}", table_, to, now, Staged(SameKey())));
    }
    Insert(", " + from, ", " + now, current);
  }

 private:
  // In SQL: the two columns of a version's validity, and the snapshot's moment.
  struct Period {
    std::string from;
    std::string to;
    std::string now;
  };

  std::string SameKey() const { return Join(same_key_, " and "); }
  std::string Differs() const {
    return same_values_.empty() ? "1 = 0" : Format("not ({})", Join(same_values_, " and "));
  }
  std::string Staged(const std::string& condition) const {
    return Format("exists (select 1 from {} as s where {})", rows_, condition);
  }

  void RefuseIfLaterIsLoaded(const Period& period) {
    const Cell later =
        QueryCell(connection_, Format("select max(coalesce({1}, {0})) from {3} where {0} > {2} or {1} > {2}",
                                      period.from, period.to, period.now, table_));
    if (!later) return;
    Throw(ErrorKind::kFailed, "{} has changes up to {}, which is after 'as_of'; load snapshots from the oldest on",
          destination_.Describe(), *later);
  }

  // A snapshot that is loaded again with other rows leaves no trace of its first load.
  void UndoWhatIsCorrected(const Period& period) {
    const std::string same_row = Format("{} and not ({})", SameKey(), Differs());
    const std::string wrong =
        destination_.closes_missing ? "not " + Staged(same_row) : Staged(Format("{} and {}", SameKey(), Differs()));
    connection_.Execute(Format("delete from {} as t where t.{} = {} and {}", table_, period.from, period.now, wrong));
    const std::pair<std::string, std::string> reopen = {period.to, "null"};
    connection_.Execute(
        dialect_.Update(table_, rows_, Format("{} and t.{} = {}", same_row, period.to, period.now), {&reopen, 1}));
  }

  // Leaves one row for each key, or says which key stands twice.
  void SettleKeys() {
    const std::string keys = Join(keys_);
    if (destination_.latest_by) {
      const std::string& latest = values_[*destination_.latest_by];
      const std::string columns = destination_.ColumnList();
      rows_ = Format(
          "(select distinct {0} from (select {0}, rank() over (partition by {1} order by {2} is null, {2} desc) "
          "as sluice_rank from {3} as s) as ranked where sluice_rank = 1)",
          columns, keys, latest, rows_);
    }
    const TextRows twice =
        connection_.Query(Format("select {0} from {1} as s group by {0} having count(*) > 1 limit 1", keys, rows_));
    if (twice.empty()) return;
    std::vector<std::string> values;
    for (const Cell& cell : twice.front()) values.push_back(Quoted(cell.value_or("NULL")));
    Throw(ErrorKind::kFailed, "two rows for {} have the key {}; {}", destination_.Describe(), Join(values),
          destination_.latest_by ? "they differ, and 'latest_by' is the same in both, so settle it with a dedupe step"
                                 : "set 'latest_by' to the column that says which is newer, or add a dedupe step");
  }

  Connection& connection_;
  const Destination& destination_;
  const Dialect& dialect_;
  const std::string& table_;
  std::string rows_;
  std::vector<std::string> values_;
  std::vector<std::string> keys_;
  std::vector<std::string> same_key_;
  std::vector<std::string> same_values_;
  std::vector<std::pair<std::string, std::string>> assignments_;
};

std::string Declaration(const Dialect& dialect, const ServerColumn& column) {
  return Format("{} {}{}", dialect.Name(column.name), column.declaration, column.nullable ? "" : " not null");
}

}  // namespace

void CreateTable(Connection& connection, const Destination& destination, const std::string& name) {
  const Dialect& dialect = destination.dialect();
  std::vector<std::string> parts;
  for (const WrittenColumn& written : destination.columns) parts.push_back(Declaration(dialect, written.column));
  for (const ServerColumn& column : destination.validity) parts.push_back(Declaration(dialect, column));
  std::vector<std::string> keys;
  for (const uint32_t key : destination.keys) keys.push_back(dialect.Name(destination.columns[key].column.name));
  if (!destination.validity.empty()) keys.push_back(dialect.Name(destination.validity.front().name));
  if (!keys.empty()) parts.push_back(Format("primary key ({})", Join(keys)));
  connection.Execute(Format("create table if not exists {} ({})", name, Join(parts)));
}

void AddNewColumns(Connection& connection, const Destination& destination) {
  if (std::ranges::none_of(destination.columns, &WrittenColumn::is_new)) return;
  const Dialect& dialect = destination.dialect();
  const std::vector<std::string> present = ColumnNames(connection.DescribeTable(destination.table).columns);
  for (const WrittenColumn& written : destination.columns) {
    if (!written.is_new || FindName(present, written.column.name)) continue;
    connection.Execute(
        Format("alter table {} add column {}", dialect.Table(destination.table), Declaration(dialect, written.column)));
  }
}

void Merge(Connection& connection, const Destination& destination, const std::string& staged, const std::string& table,
           int64_t now_microseconds) {
  Merger merger(connection, destination, staged, table);
  if (destination.mode == Mode::kUpsert) return merger.Upsert();
  if (destination.mode == Mode::kScd2) return merger.KeepHistory(now_microseconds);
  merger.Insert();
}

}  // namespace sluice::database
