#include "master/spark/script.h"

#include <algorithm>
#include <map>

#include "common/base/strings.h"
#include "master/cache/knapsack.h"
#include "master/catalog/rights.h"
#include "master/spark/expressions.h"
#include "master/spark/inputs.h"
#include "master/spark/spelling.h"
#include "master/spark/windows.h"
#include "master/statistics/statistics.h"

namespace sluice::spark {
namespace {

constexpr size_t kMaxRefusals = 100;
// Beside the use of its own cache, Spark takes about this much longer than the estimates to parse and compute.
constexpr double kComputeSlowdown = 8;

// Whatever a cluster's defaults are. Spark must not move conditions, since it may move one that can fail before the
// join that guards it; the optimiser has moved those that are safe.
constexpr std::string_view kSettings = R"(SET spark.sql.variable.substitute = false;
SET spark.sql.ansi.enabled = true;
SET spark.sql.session.timeZone = UTC;
SET spark.sql.caseSensitive = false;
SET spark.sql.parser.escapedStringLiterals = false;
SET spark.sql.decimalOperations.allowPrecisionLoss = false;
SET spark.sql.legacy.timeParserPolicy = CORRECTED;
SET spark.sql.legacy.storeAnalyzedPlanForView = true;
SET spark.sql.files.ignoreCorruptFiles = false;
SET spark.sql.files.ignoreMissingFiles = false;
SET spark.sql.parquet.outputTimestampType = TIMESTAMP_MICROS;
SET spark.sql.parquet.datetimeRebaseModeInRead = CORRECTED;
SET spark.sql.parquet.datetimeRebaseModeInWrite = CORRECTED;
SET spark.sql.optimizer.canChangeCachedPlanOutputPartitioning = true;
SET spark.sql.constraintPropagation.enabled = false;
SET spark.sql.optimizer.excludedRules = org.apache.spark.sql.catalyst.optimizer.PushDownPredicates;
)";

// The columns that an activity computes, each with its SQL.
using Made = std::map<ColumnId, std::string>;

std::string_view JoinWords(JoinKind kind) {
  switch (kind) {
    case JoinKind::kInner:
      return "JOIN";
    case JoinKind::kRight:
      return "RIGHT JOIN";
    case JoinKind::kFull:
      return "FULL JOIN";
    case JoinKind::kSemi:
      return "LEFT SEMI JOIN";
    case JoinKind::kAnti:
      return "LEFT ANTI JOIN";
    default:
      return "LEFT JOIN";
  }
}

class ScriptWriter : public Lowering {
 public:
  ScriptWriter(Script& script, std::span<const Estimate> estimates, const std::string& file, Parsing parsing)
      : script_(script),
        estimates_(estimates),
        file_(file),
        parsing_(parsing),
        wanted_(WantedColumns(script.workflow, OutputColumns(script.workflow))) {}

  void Run(double cache_bytes) {
    std::vector<std::string> refusals;
    if (script_.workflow.rejects) refusals.push_back(file_ + ": Spark cannot set bad rows aside, as 'rejects' asks");
    std::vector<Stream> streams;
    for (const Node& node : script_.workflow.nodes) {
      node_ = static_cast<NodeId>(streams.size());
      std::vector<Stream> inputs;
      for (const NodeId input : node.inputs()) inputs.push_back(streams[input]);
      try {
        streams.push_back(node.activity->Lower(*this, inputs));
      } catch (const Error& refusal) {
        const std::string line = Format("{}: {}", Place(), refusal.what());
        if (refusals.size() < kMaxRefusals && std::ranges::count(refusals, line) == 0) refusals.push_back(line);
        streams.push_back(AddView({}));
      }
    }
    if (!refusals.empty()) {
      Throw(ErrorKind::kUsage, "{}\nChange the workflow, or run it with sluice's own engine.", Join(refusals, "\n"));
    }
    ChooseCached(cache_bytes);
    script_.text = Comment(file_ + ", for spark-sql 4") + std::string(kSettings);
    for (const Statement& statement : statements_) script_.text += "\n" + statement.Text();
  }

  const ColumnTable& columns() const override { return *script_.workflow.columns; }

  Stream Read(const ReadSpec& read) override {
    const auto* server = dynamic_cast<const ServerSource*>(read.source.get());
    if (server != nullptr && server->incremental()) Refuse("an incremental read");
    const std::optional<InputFiles> files = FilesOf(read, wanted_[node_]);
    if (files && (files->exact || parsing_ == Parsing::kBySpark)) return ReadInPlace(read, *files);
    if (parsing_ == Parsing::kBySluice) return ReadCopy(read);
    Throw(ErrorKind::kUsage, "Spark cannot read {} as sluice does; run --engine spark copies it to Parquet first",
          read.source->Describe());
  }

  void Write(Stream input, const WriteSpec& write) override {
    std::vector<std::string> list;
    std::vector<std::string> names;
    for (const ColumnId id : write.columns) {
      const ColumnRef& column = columns()[id];
      // A column may stand twice, and Parquet has no type for a bare NULL.
      std::string name = AsciiLower(column.name);
      const bool keeps_name = IsQuotable(name) && std::ranges::count(names, name) == 0;
      list.push_back(Format("{} AS {}", column.type.is(TypeKind::kNull) ? "boolean(NULL)" : ColumnName(column),
                            keeps_name ? QuotedName(column.name) : NumberedName("sluice column", list.size() + 1)));
      names.push_back(std::move(name));
    }
    const std::string folder = NumberedName(origin().dataset, script_.results.size() + 1);
    script_.results.push_back({node_, write, folder});
    Add(Format("{}INSERT OVERWRITE DIRECTORY {} USING parquet\nSELECT {}\nFROM {} AS result{}",
               Comment("The rows for " + write.target->Describe()),
               TextLiteral(Format("file:{}/{}", script_.folder, folder)), Join(list), Use(input),
               write.order.empty() ? "" : "\nORDER BY " + OrderList(write.order, columns())));
  }

  Stream Select(Stream input, SelectOp select) override {
    const std::string condition = Translate(*select.condition, columns());
    if (select.on_fail == OnFail::kDrop) return AddView(Query({}, Use(input)) + "\nWHERE " + condition);
    FailIfAny(select.reason, Format("{}\nWHERE {} IS NOT TRUE", Use(input), condition));
    return input;
  }

  Stream Compute(Stream input, ComputeOp compute) override {
    for (const auto& [column, value] : compute.columns) {
      if (value->kind == Expr::Kind::kLiteral) constants_[column.id] = value->literal;
    }
    const Made made = MadeBy(compute);
    return made.empty() ? input : AddView(Query(made, Use(input)));
  }

  Stream Unnest(Stream input, UnnestOp unnest) override {
    return AddView(Format("{}\nLATERAL VIEW posexplode({}) AS place, element",
                          Query({{unnest.element.id, "element"}, {unnest.ordinal.id, "place + 1L"}}, Use(input)),
                          ColumnName(columns()[unnest.list])));
  }

  Stream Rename(Stream input, const ColumnMap& map) override {
    Made made;
    for (const auto& [from, to] : map.ids) made[to] = ColumnName(columns()[from]);
    return AddView(Query(made, Use(input)));
  }

  Stream Aggregate(Stream input, std::vector<ColumnId> keys, std::vector<AggregateCall> calls) override {
    Made made;
    for (const AggregateCall& call : calls) {
      if (IsWanted(call.result.id)) made[call.result.id] = TranslateAggregate(call, columns());
    }
    if (keys.empty()) return AddView(made.empty() ? "SELECT 1 AS nothing" : Query(made, Use(input)));
    return AddView(Query(made, Use(input)) + "\nGROUP BY " + KeyList(keys, columns()));
  }

  Stream FirstRow(Stream input, std::vector<ColumnId> keys, const Order& order) override {
    const std::string numbered =
        Format("(SELECT *, row_number(){} AS place FROM {})", Over(keys, order, columns()), Use(input));
    return AddView(Query({}, numbered) + "\nWHERE place = 1");
  }

  Stream Limit(Stream input, const Order& order, int64_t offset, int64_t limit) override {
    if (std::max<int64_t>(limit, 0) > INT32_MAX - offset) Refuse("a limit above 2,147,483,647");
    std::string query = Query({}, Use(input));
    if (!order.empty()) query += "\nORDER BY " + OrderList(order, columns());
    if (limit >= 0) query += Format("\nLIMIT {}", limit);
    return AddView(offset > 0 ? Format("{} OFFSET {}", query, offset) : query);
  }

  Stream Window(Stream input, WindowOp window) override {
    Made made;
    for (const WindowCall& entry : window.calls) {
      const ColumnId result = entry.call.result.id;
      if (IsWanted(result)) made[result] = TranslateWindowCall(entry, window, columns(), constants_);
    }
    return made.empty() ? input : AddView(Query(made, Use(input)));
  }

  Stream JoinWith(Stream left, Stream right, const JoinSpec& join) override {
    const std::string condition = ConditionOf(join);
    if (join.kind == JoinKind::kMark) {
      const std::string found = Format("EXISTS (SELECT 1 FROM {} WHERE {})", Use(right), condition);
      return AddView(Query({{join.mark, found}}, Use(left)));
    }
    if (join.kind == JoinKind::kLookup) FailIfRepeated(right, join);
    return AddView(Format("{}\n{} {} ON {}", Query({}, Use(left)), JoinWords(join.kind), Use(right), condition));
  }

  Stream Concatenate(Branch first, Branch second, const Order& /*order*/) override {
    return AddView(Query(MadeBy(first.columns), Use(first.stream)) + "\nUNION ALL\n" +
                   Query(MadeBy(second.columns), Use(second.stream)));
  }

 private:
  struct Statement {
    std::string sql;
    std::string view;  // If not empty, `sql` is this view's query.
    NodeId node = 0;
    int uses = 0;
    bool is_cached = false;

    std::string Text() const {
      if (view.empty()) return sql + ";\n";
      return Format("{} {} AS\n{};\n", is_cached ? "CACHE TABLE" : "CREATE TEMPORARY VIEW", view, sql);
    }
  };

  // As the cache chooses, except that all uses are known: so the second one counts.
  void ChooseCached(double room_bytes) {
    const std::vector<std::vector<NodeId>> consumers = Consumers(script_.workflow);
    std::vector<double> costs;
    std::vector<bool> repeatable;
    for (const Node& node : script_.workflow.nodes) {
      double cost = kComputeSlowdown * estimates_[costs.size()].cost;
      bool same_again = node.activity->traits().deterministic;
      for (const NodeId input : node.inputs()) {
        cost += costs[input];
        // Where rows branch, they are cached if need be.
        same_again = same_again && (repeatable[input] || consumers[input].size() > 1);
      }
      costs.push_back(cost);
      repeatable.push_back(same_again);
    }
    std::vector<Statement*> shared;
    std::vector<cache::Offer> offers;
    for (Statement& statement : statements_) {
      if (statement.uses < 2) continue;
      statement.is_cached = !repeatable[statement.node];
      const double bytes = estimates_[statement.node].rows * columns().RowBytes(wanted_[statement.node]);
      const double saved = (statement.uses - 1) * costs[statement.node] - statement.uses * cache::ReadCost(bytes);
      shared.push_back(&statement);
      offers.push_back({bytes, saved - cache::WriteCost(bytes)});
    }
    for (const size_t chosen : cache::Knapsack(offers, room_bytes)) shared[chosen]->is_cached = true;
  }

  const Origin& origin() const { return *script_.workflow.nodes[node_].origin; }
  bool IsWanted(ColumnId column) const { return Contains(wanted_[node_], column); }
  std::string Place() const { return Format("{}:{}:{}", file_, origin().location.line, origin().location.column); }
  std::string NextName() const { return NumberedName(origin().dataset + " " + origin().step, statements_.size() + 1); }

  void Add(std::string sql) { statements_.push_back({std::move(sql)}); }

  Stream AddView(std::string query) {
    statements_.push_back({std::move(query), NextName(), node_});
    return static_cast<Stream>(statements_.size() - 1);
  }

  std::string AddTable(const std::string& definition) {
    std::string name = NextName();
    Add(Format("CREATE TEMPORARY VIEW {} {}", name, definition));
    return name;
  }

  std::string Use(Stream stream) {
    Statement& statement = statements_[static_cast<size_t>(stream)];
    ++statement.uses;
    return statement.view;
  }

  // Of the columns that are wanted after this activity.
  std::string Query(const Made& made, const std::string& from) const {
    std::vector<std::string> list;
    for (const ColumnId id : wanted_[node_]) {
      const auto found = made.find(id);
      if (found != made.end()) RequireType(columns()[id].type);
      list.push_back((found == made.end() ? "" : found->second + " AS ") + ColumnName(columns()[id]));
    }
    return Format("SELECT {}\nFROM {}", list.empty() ? "1 AS nothing" : Join(list), from);
  }

  Made MadeBy(const ComputeOp& compute) const {
    Made made;
    for (const auto& [column, value] : compute.columns) {
      if (IsWanted(column.id)) made[column.id] = Translate(*value, columns());
    }
    return made;
  }

  Stream ReadInPlace(const ReadSpec& read, const InputFiles& files) {
    Made made;
    for (size_t field = 0; field < read.fields.size(); ++field) {
      if (IsWanted(read.fields[field])) made[read.fields[field]] = QuotedName(read.source->schema()[field].name);
    }
    std::vector<std::string> queries;
    for (const std::string& table : files.tables) {
      made[read.position] = PositionIn(queries.size());
      queries.push_back(Query(made, AddTable(table)));
    }
    script_.inputs.push_back({node_});
    return AddView(Join(queries, "\nUNION ALL\n"));
  }

  Stream ReadCopy(const ReadSpec& read) {
    Input input{.read = node_, .copy = Format("input_{}.parquet", script_.inputs.size() + 1)};
    std::vector<std::string> declared;
    // A file needs a column, even where only its rows are counted.
    for (const ColumnId id : wanted_[node_].empty() ? ColumnSet{read.position} : wanted_[node_]) {
      const ColumnRef& column = columns()[id];
      input.columns.push_back({id, ColumnName(column), column.type.WithOrigin({})});
      declared.push_back(ColumnName(column) + " " + TypeName(column.type));
    }
    const std::string table = AddTable(
        Format("({})\nUSING parquet OPTIONS ({})", Join(declared), PathOption(script_.folder + "/" + input.copy)));
    script_.inputs.push_back(std::move(input));
    return AddView(Query({}, table));
  }

  std::string ConditionOf(const JoinSpec& join) const {
    std::vector<std::string> parts;
    for (size_t key = 0; key < join.left_keys.size(); ++key) {
      parts.push_back(Format("{} {} {}", KeyName(columns()[join.left_keys[key]]), join.nulls_match ? "<=>" : "=",
                             KeyName(columns()[join.right_keys[key]])));
    }
    if (join.residual) parts.push_back(Translate(*join.residual, columns()));
    return parts.empty() ? "true" : Join(parts, " AND ");
  }

  // A statement of its own sees every row, whatever Spark can skip in the others.
  void FailIfAny(std::string_view reason, const std::string& rows) {
    Add(Format("SELECT {}\nFROM (SELECT 1 FROM {}\nLIMIT 1)",
               Failure(Format("{}: dataset {}: {}", Place(), origin().dataset, reason)), rows));
  }

  void FailIfRepeated(Stream right, const JoinSpec& join) {
    std::string rows = Use(right);
    if (!join.right_keys.empty()) rows += "\nGROUP BY " + KeyList(join.right_keys, columns());
    rows += "\nHAVING count(*) > 1";
    for (const ColumnId key : join.right_keys) {
      if (!join.nulls_match) rows += Format(" AND {} IS NOT NULL", ColumnName(columns()[key]));
    }
    FailIfAny(Format("a key stands twice in {}", join.right_name), rows);
  }

  Script& script_;
  const std::span<const Estimate> estimates_;
  const std::string& file_;
  const Parsing parsing_;
  const std::vector<ColumnSet> wanted_;
  NodeId node_ = 0;  // Being lowered.
  std::vector<Statement> statements_;
  Constants constants_;
};

}  // namespace

Script CompileScript(const Submission& submission, const CompileContext& context, const std::string& folder,
                     Parsing parsing) {
  const Workflow written = BindWorkflow(submission, context, Rights::Admin());
  const Statistics statistics(written, context.read_record);
  const CostedWorkflow best = Optimize(written, statistics.shares(), submission.optimizer, submission.max_states).best;
  Script script{best.workflow, folder};
  ScriptWriter(script, best.estimates, submission.workflow.name, parsing)
      .Run(submission.cache == CacheMode::kOff ? 0 : static_cast<double>(context.cache_bytes));
  return script;
}

}  // namespace sluice::spark
