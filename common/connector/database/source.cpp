// A table or query, read in units of a few megabytes. Each unit is one SELECT, so a row's position is its unit and its
// place in that result, whatever the cuts.
#include <algorithm>
#include <cmath>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/database/database.h"
#include "common/connector/database/endpoint.h"
#include "common/connector/database/select.h"
#include "common/connector/declared.h"
#include "common/connector/incremental.h"
#include "common/text/parse_scalar.h"

namespace sluice {
namespace database {
namespace {

constexpr double kUnitBytes = 8 << 20;
constexpr int64_t kMaxUnits = 1 << 14;
constexpr int kPositionBitsInUnit = 36;
constexpr double kGuessedQueryRows = 100'000;
constexpr double kGuessedColumnBytes = 12;
constexpr size_t kMaxLostSnapshots = 3;

constexpr OptionSpec kReadOptions[] = {
    {"query", OptionSpec::Shape::kText, "A SELECT in the database's own SQL, in place of 'table'."},
    {"columns", OptionSpec::Shape::kMap, "Types for columns, in place of the catalogue's."},
    {"split_column", OptionSpec::Shape::kText, "An integer column by which to read in parallel."},
    kIncrementalOption,
};

// Units are equal spans of a column's values. The first and the last are open-ended.
struct Ranges {
  std::string column;  // Quoted; empty if there is just one unit.
  bool is_address = false;
  int64_t first = 0;
  int64_t span = 1;
  int64_t units = 1;

  static auto Fields(auto& self) { return std::tie(self.column, self.is_address, self.first, self.span, self.units); }
};

struct SourceState {
  Endpoint endpoint;
  std::optional<TableName> table;
  std::string from;
  std::vector<ServerColumn> columns;
  double rows = 0;
  double bytes = 0;
  Ranges ranges;
  std::optional<Incremental> incremental;
  bool started = false;
  std::optional<std::string> snapshot;

  static auto Fields(auto& self) {
    return std::tie(self.endpoint, self.table, self.from, self.columns, self.rows, self.bytes, self.ranges,
                    self.incremental, self.started, self.snapshot);
  }
};

void AddCursorCondition(const SourceState& state, const std::optional<Value>& least, Select& select) {
  const ServerColumn& cursor = state.columns[state.incremental->cursor];
  if (!least || !cursor.comparable) return;
  const Dialect& dialect = state.endpoint.dialect();
  const std::string name = dialect.Name(cursor.name);
  select.conditions.push_back(Format("({0} >= {1} or {0} is null)", name, dialect.Literal(*least)));
}

void AddFields(std::span<const uint32_t> fields, Select& select) {
  for (const uint32_t field : fields) {
    if (std::ranges::count(select.fields, field) == 0) select.fields.push_back(field);
  }
}

Select SelectFor(const SourceState& state, const ScanRequest& request) {
  Select select{.from = state.from};
  for (const ScanColumn& read : request.columns) AddFields({&read.field, 1}, select);
  for (const ExprPtr& filter : request.filters) {
    if (auto condition = TryPushDown(state.endpoint.dialect(), state.columns, request, *filter)) {
      select.conditions.push_back(std::move(*condition));
    }
  }
  if (state.incremental && state.started) {
    AddFields(state.incremental->fields(), select);
    AddCursorCondition(state, state.incremental->least(), select);
  }
  return select;
}

Select InUnit(const SourceState& state, Select select, int64_t unit) {
  const Ranges& ranges = state.ranges;
  if (ranges.units == 1) return select;
  const auto bound = [&](int64_t at) {
    const auto value = static_cast<int64_t>(ranges.first + Int128{at} * ranges.span);
    return ranges.is_address ? state.endpoint.dialect().AddressLiteral(value) : std::to_string(value);
  };
  if (unit > 0) select.conditions.push_back(Format("{} >= {}", ranges.column, bound(unit)));
  if (unit + 1 < ranges.units) {
    const std::string below = Format("{} < {}", ranges.column, bound(unit + 1));
    select.conditions.push_back(unit > 0 || ranges.is_address ? below
                                                              : Format("({} or {} is null)", below, ranges.column));
  }
  return select;
}

class TableReader final : public BatchReader {
 public:
  TableReader(const SourceState& state, const ScanRequest& request, RangeTracker& range)
      : BatchReader(request),
        state_(state),
        range_(range),
        select_(SelectFor(state, request)),
        unit_(range.range().begin) {
    // A few new rows are found by one look at the cursor's index, not by one for each unit.
    const auto& incremental = state.incremental;
    whole_ = incremental && incremental->least() && state.columns[incremental->cursor].comparable;
  }

 private:
  std::optional<DecodedBatch> DecodeNext(std::vector<BadRecord>& /*bad_records*/) override {
    while (true) {
      if (std::optional<DecodedBatch> batch = stream_ ? stream_->Next() : std::nullopt) {
        batch->first_position = position_;
        position_ += static_cast<int64_t>(batch->rows);
        if (state_.incremental && state_.started) state_.incremental->KeepNew(*batch);
        return batch;
      }
      if (range_.Claim(unit_ + 1) <= unit_) return std::nullopt;
      if (!whole_ || unit_ == 0) OpenUnit();
      ++unit_;
    }
  }

  void OpenUnit() {
    if (connection_ == nullptr) {
      connection_ = state_.endpoint.Connect(Access::kRead);
      if (state_.snapshot && !connection_->JoinSnapshot(*state_.snapshot)) {
        throw SchemaOutgrown("the snapshot that was being read has ended", *state_.snapshot);
      }
    }
    const Select select = whole_ ? select_ : InUnit(state_, select_, unit_);
    stream_.emplace(connection_->Read(select.ToSql(state_.endpoint.dialect(), state_.columns)), state_.columns,
                    select_.fields);
    position_ = unit_ << kPositionBitsInUnit;
  }

  const SourceState& state_;
  RangeTracker& range_;
  const Select select_;
  int64_t unit_;
  bool whole_ = false;
  int64_t position_ = 0;
  std::unique_ptr<Connection> connection_;
  std::optional<BatchStream> stream_;
};

Cursor StartIncremental(SourceState& state, Connection& connection, const Cursor& from) {
  Incremental& incremental = *state.incremental;
  const Dialect& dialect = state.endpoint.dialect();
  const auto read = [&](const Select& select, const std::function<void(const DecodedBatch&)>& take) {
    BatchStream stream(connection.Read(select.ToSql(dialect, state.columns)), state.columns, select.fields);
    while (const auto batch = stream.Next()) take(*batch);
  };
  incremental.Resume(from);
  if (const ServerColumn& cursor = state.columns[incremental.cursor]; cursor.comparable) {
    read(
        {Format("(select max({0}) as {0} from {1}) as m", dialect.Name(cursor.name), state.from), {incremental.cursor}},
        [&](const DecodedBatch& batch) {
          if (batch.rows > 0) incremental.Raise(Value::At(batch.fields[incremental.cursor], 0));
        });
  }
  Select recent{.from = state.from};
  AddFields(incremental.fields(), recent);
  AddCursorCondition(state, incremental.least_listed(), recent);
  read(recent, [&](const DecodedBatch& batch) { incremental.List(batch); });
  return incremental.Finish();
}

class TableSource final : public Source, public ServerSource {
 public:
  explicit TableSource(SourceState state) : state_(std::move(state)) {
    for (const ServerColumn& column : state_.columns) schema_.push_back({column.name, column.type});
  }

  ConnectorSpec spec() const override { return {std::string(kDatabaseConnector), Encode(state_)}; }
  std::string Describe() const override {
    return state_.table ? state_.endpoint.Describe(*state_.table)
                        : state_.endpoint.dialect().Describe(state_.endpoint.url) + " query";
  }
  std::vector<std::string> DescribeScan(const ScanRequest& request) const override {
    std::vector<std::string> lines = {SelectFor(state_, request).ToSql(state_.endpoint.dialect(), state_.columns)};
    if (units() > 1) lines.push_back(Format("in {} ranges of {}", units(), state_.ranges.column));
    if (incremental()) lines.push_back("from the cursor on " + state_.columns[state_.incremental->cursor].name);
    return lines;
  }

  const Schema& schema() const override { return schema_; }
  bool CanFail(size_t /*field*/) const override { return true; }
  int64_t units() const override { return state_.ranges.units; }
  int64_t position_limit() const override { return units() << kPositionBitsInUnit; }
  double rows() const override { return state_.rows; }
  double bytes() const override { return state_.bytes; }
  std::string Fingerprint() const override { return {}; }

  std::unique_ptr<Reader> Open(const ScanRequest& request, const ReadContext& context) const override {
    return std::make_unique<TableReader>(state_, request, context.range);
  }
  std::vector<RowOrigin> Locate(std::span<const int64_t> positions) const override {
    return std::vector<RowOrigin>(positions.size(), {.file = Describe()});
  }

  int64_t max_connections() const override { return state_.endpoint.max_connections; }
  bool incremental() const override { return state_.incremental.has_value(); }

  Started Start(const Cursor& from) const override {
    SourceState state = state_;
    state.started = true;
    auto holder = std::make_shared<std::unique_ptr<Connection>>(state.endpoint.Connect(Access::kRead));
    state.snapshot = (*holder)->ShareSnapshot(state.table);
    Started started;
    if (state.incremental) started.next = StartIncremental(state, **holder, from);
    if (state.snapshot) started.release = [holder] { holder->reset(); };
    started.spec = TableSource(std::move(state)).spec();
    return started;
  }

 private:
  SourceState state_;
  Schema schema_;
};

TableFacts DescribeInput(const Option& read, Connection& connection, SourceState& state) {
  const Option* query = read.Find("query");
  if ((query == nullptr) == (read.Find("table") == nullptr))
    read.Fail("a database is read by either 'table' or 'query'");
  if (query != nullptr) {
    std::string_view text = Trim(query->AsText());
    if (text.ends_with(';')) text.remove_suffix(1);
    // The line end closes a comment that the query may end in.
    state.from = Format("({}\n) as q", text);
    TableFacts facts{.columns = connection.DescribeQuery("select * from " + state.from), .rows = kGuessedQueryRows};
    std::vector<std::string> names = ColumnNames(facts.columns);
    std::ranges::sort(names);
    if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
      query->Fail("the query gives two columns the name {}; rename one with AS", Quoted(*twice));
    }
    return facts;
  }
  const FoundTable found = FindTable(connection, TableNameOf(read));
  if (!found.exists) {
    read.Get("table").Fail("there is no {}{}", state.endpoint.Describe(found.table),
                           DidYouMean(found.table.name, found.neighbours));
  }
  state.table = found.table;
  state.from = state.endpoint.dialect().Table(found.table);
  return connection.DescribeTable(found.table);
}

// A declared column is fetched as text, and parsed by the rules of a cast.
void Declare(const Option& read, std::vector<ServerColumn>& columns) {
  const std::vector<std::string> names = ColumnNames(columns);
  for (const Field& declared : DeclaredColumns(read)) {
    ServerColumn& column =
        columns[FindColumn(names, {.text = declared.name, .location = read.Get("columns").location})];
    if (column.type == declared.type && !column.vague) continue;
    if (declared.type.is_nested())
      read.Get("columns").Fail("read {} as json or text, and cast it in a step", Quoted(column.name));
    if (column.selected.storage() != Storage::kText) {
      column.select_prefix = "cast(";
      column.select_suffix = " as text)";
    }
    column.selected = TypeKind::kText;
    column.type = declared.type;
    column.vague = column.comparable = false;
  }
}

Ranges RangesOf(const Option& read, const TableFacts& facts, const SourceState& state, Connection& connection) {
  const Dialect& dialect = state.endpoint.dialect();
  const std::vector<std::string> names = ColumnNames(state.columns);
  int64_t units = std::clamp<int64_t>(std::llround(state.bytes / kUnitBytes), 1, kMaxUnits);
  Ranges ranges{.column = facts.row_address, .is_address = true};
  if (const Option* split = read.Find("split_column")) {
    const ServerColumn& column = state.columns[FindColumn(names, *split)];
    if (!column.type.is_integer())
      split->Fail("'split_column' must be an integer column, not {}", column.type.ToString());
    ranges = {.column = dialect.Name(column.name)};
    // Without an index, each range reads the whole table.
    units = state.endpoint.max_connections;
  } else if (ranges.column.empty() && !facts.primary_key.empty()) {
    const ServerColumn& key = state.columns[FindName(names, facts.primary_key.front()).value()];
    if (key.type.is_integer()) ranges = {.column = dialect.Name(key.name)};
  }
  if (ranges.column.empty() || units == 1) return {};
  int64_t last = facts.pages - 1;
  if (!ranges.is_address || facts.pages == 0) {
    const auto extreme = [&](std::string_view function) {
      return ParseInteger(
          QueryCell(connection, Format("select {}({}) from {}", function, ranges.column, state.from)).value_or(""));
    };
    const auto least = extreme("min");
    const auto most = extreme("max");
    if (!least || !most) return {};
    ranges.first = *least;
    last = *most;
  }
  const Int128 values = Int128{last} - ranges.first + 1;
  ranges.span = static_cast<int64_t>(std::min<Int128>((values + units - 1) / units, INT64_MAX));
  ranges.units = static_cast<int64_t>((values + ranges.span - 1) / ranges.span);
  return ranges;
}

}  // namespace
}  // namespace database

std::span<const OptionSpec> DatabaseReadOptions() {
  static const std::vector<OptionSpec> kAll = database::WithEndpointOptions(database::kReadOptions);
  return kAll;
}

std::shared_ptr<const Source> BindDatabaseSource(const Option& read, const std::string& url,
                                                 const BindContext& context) {
  read.CheckKeys({DatabaseReadOptions()});
  if (context.hints.size() > database::kMaxLostSnapshots) {
    Throw(ErrorKind::kFailed, "the snapshot of connection {} ended {} times while it was being read",
          Quoted(read.Get("connection").text), context.hints.size());
  }
  database::SourceState state{.endpoint = database::Endpoint::Bind(read, url, context)};
  const auto connection = state.endpoint.Connect(database::Access::kRead);
  const database::TableFacts facts = DescribeInput(read, *connection, state);
  state.columns = facts.columns;
  database::Declare(read, state.columns);
  Schema schema;
  for (database::ServerColumn& column : state.columns) {
    if (column.vague) connection->Measure(state.from, column);
    schema.push_back({column.name, column.type});
  }
  const double row_bytes = database::kGuessedColumnBytes * static_cast<double>(schema.size());
  state.rows = facts.rows > 0 ? facts.rows : facts.bytes / row_bytes;
  state.bytes = facts.bytes > 0 ? facts.bytes : facts.rows * row_bytes;
  state.ranges = RangesOf(read, facts, state, *connection);
  if (const Option* incremental = read.Find("incremental")) {
    state.incremental = Incremental::Bind(*incremental, schema, facts.primary_key);
  }
  return std::make_shared<database::TableSource>(std::move(state));
}

std::shared_ptr<const Source> OpenDatabaseSource(std::string_view state) {
  return std::make_shared<database::TableSource>(Decode<database::SourceState>(state));
}

}  // namespace sluice
