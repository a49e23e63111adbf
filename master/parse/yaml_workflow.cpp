#include "master/parse/yaml_workflow.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <set>

#include "common/base/strings.h"
#include "common/connector/collect/collect.h"
#include "common/connector/registry/registry.h"
#include "master/parse/datasets.h"
#include "master/parse/document.h"
#include "master/parse/kept_types.h"
#include "master/parse/overlaps.h"
#include "master/sql/file_options.h"

namespace sluice {
namespace {

constexpr std::string_view kFreeKeyPrefix = "x-";  // Of top-level keys that only hold anchors.
constexpr double kPercent = 100;
constexpr size_t kMaxTriedFields = 500;

constexpr OptionSpec kWorkflowOptions[] = {
    {"params", OptionSpec::Shape::kMap, "Default values of parameters."},
    {"connections", OptionSpec::Shape::kMap, "Names, each with the URL of a database."},
    {"datasets", OptionSpec::Shape::kMap, "Names, each with an input, steps and targets.", {}, true},
    {"rejects", OptionSpec::Shape::kAny, "Where bad rows go; without it, the first one fails the run."},
    {"description", OptionSpec::Shape::kText, "For readers of the file."}};

constexpr OptionSpec kRejectOptions[] = {
    {"write", OptionSpec::Shape::kAny, "The target for bad rows.", {}, true},
    {"max", OptionSpec::Shape::kText, "The most that may be bad: a count, or a share of the rows read, such as 1%."}};

// Throws if the document cannot be read at all.
Option ParseDocument(const Document& document, Diagnostics& diagnostics) {
  std::vector<Mistake> mistakes;
  Option root;
  const bool parsed = diagnostics.Attempt({}, [&] { root = ParseYaml(document.text, mistakes); });
  for (const Mistake& mistake : mistakes) diagnostics.Report(mistake.location(), mistake.what());
  if (!parsed) diagnostics.ThrowIfAny();
  return root;
}

void AddConnections(const Option& connections, Diagnostics& diagnostics, std::map<std::string, std::string>& urls) {
  diagnostics.Attempt(connections.location, [&] {
    for (const Option& item : connections.AsMap()) urls[item.key] = item.AsText();
  });
}

// With parameters not yet filled in. The file of --connections overrides the workflow.
std::map<std::string, std::string> ConnectionsOf(const Option& root, const Document& file, Diagnostics& diagnostics) {
  std::map<std::string, std::string> urls;
  if (const Option* own = root.Find("connections")) AddConnections(*own, diagnostics, urls);
  if (file.text.empty()) return urls;
  Diagnostics file_diagnostics(file);
  const Option tree = ParseDocument(file, file_diagnostics);
  const Option* nested = tree.Find("connections");
  AddConnections(nested != nullptr && nested->is_map() ? *nested : tree, file_diagnostics, urls);
  file_diagnostics.ThrowIfAny();
  return urls;
}

void BindRejectLimit(const Option& max, RejectPolicy& policy) {
  std::string_view text = max.AsText();
  double percent = 0;
  if (absl::ConsumeSuffix(&text, "%") && absl::SimpleAtod(text, &percent) && percent >= 0 && percent <= kPercent) {
    policy.max_share = percent / kPercent;
  } else if (!absl::SimpleAtoi(max.text, &policy.max_rows) || policy.max_rows < 0) {
    max.Fail("'max' takes a count such as 100, or a share from 0% to 100%, not {}", Quoted(max.text));
  }
}

// Fields of sources, each with its dataset's name.
using FieldSet = std::set<std::pair<std::string, size_t>>;
using Retyping = std::map<FieldSet::value_type, TextAlternative>;

// Makes a column without values a NULL that fits any use. The check keeps the column in the scan, so that a late value
// gives it its real type, or else makes a bad row.
void Untype(Draft& draft, Relation& relation, ColumnRef& column) {
  AddCheck(draft, relation,
           {MakeCall("is_null", {MakeColumn(column)}), OnFail::kReject, column.name,
            "this is text, which the workflow cannot use in this column"});
  column = AddValue(draft, relation, MakeLiteral(Value::Null(TypeKind::kNull)), column.name);
}

class WorkflowBinder {
 public:
  WorkflowBinder(const Submission& submission, const SourceHints& hints, int64_t now_microseconds,
                 FieldSet untyped = {})
      : submission_(submission),
        hints_(hints),
        untyped_(std::move(untyped)),
        now_microseconds_(now_microseconds),
        diagnostics_(submission.workflow),
        script_(submission, diagnostics_),
        root_(is_script() ? script_.Settings() : ParseDocument(submission.workflow, diagnostics_)),
        parameters_(submission, root_.Find("params"), diagnostics_),
        sql_(submission, script_, parameters_, now_microseconds, root_.Find("rejects") != nullptr),
        connections_(ConnectionsOf(root_, submission.connections, diagnostics_)) {}

  Workflow Run() {
    if (is_script()) {
      sql::AddOption(root_, "datasets", script_.Datasets(sql_));
    } else {
      CheckOutline();
      for (Option& section : root_.items) {
        if (section.key == "datasets" || section.key == "rejects") parameters_.Fill(section);
      }
    }
    DatasetBinder binder(datasets(), parameters_, sql_, diagnostics_, now_microseconds_,
                         [this](Draft& draft, const std::string& dataset, const Option& read) {
                           return BindRead(draft, dataset, read);
                         });
    const Workflow workflow = is_preview() ? BindPreview(binder) : BindAll(binder);
    MarkKeptTypes(workflow, [this](const std::string& dataset, size_t field, const Type& type) {
      return BindsWith([&](const std::string& owner, Layout& columns) {
        if (owner == dataset) columns[field].type = type;
      });
    });
    return workflow;
  }

  // After Run has failed: the fewest columns that leave no mistake if they are not text, but untyped NULLs (those
  // without values) or what most of their values are.
  Retyping FieldsToRetype() const {
    Retyping possible;
    for (const auto& [dataset, source] : sources_) {
      for (size_t field = 0; field < source->schema().size(); ++field) {
        const auto other = source->SeemsEmpty(field) ? TextAlternative{TypeKind::kNull} : source->Alternative(field);
        if (other) possible[{dataset, field}] = *other;
      }
    }
    if (possible.empty()) return {};
    if (!BindsRetyped(possible)) {
      // One of them may be needed as text.
      for (const auto& entry : possible) {
        if (possible.size() <= kMaxTriedFields && BindsRetyped({entry})) return {entry};
      }
      return {};
    }
    Retyping needed = possible;
    for (const auto& entry : possible) {
      if (possible.size() > kMaxTriedFields && entry.second.type.is(TypeKind::kNull)) continue;
      needed.erase(entry.first);
      if (!BindsRetyped(needed)) needed.insert(entry);
    }
    return needed;
  }

  const std::string& NameOf(const std::string& dataset, size_t field) const {
    return sources_.at(dataset)->schema()[field].name;
  }

 private:
  const Option& datasets() const { return root_.Get("datasets"); }
  bool is_script() const { return IsScript(submission_.workflow); }
  bool is_preview() const { return submission_.purpose == Purpose::kPreview; }

  // Throws unless there are datasets to go on with.
  void CheckOutline() {
    std::erase_if(root_.items, [](const Option& item) { return item.key.starts_with(kFreeKeyPrefix); });
    if (root_.is_map()) diagnostics_.CheckKeys(root_, kWorkflowOptions);
    const Option* found = root_.Find("datasets");
    if (found != nullptr && found->is_map() && !found->items.empty()) return;
    if (found != nullptr || !root_.is_map()) {
      diagnostics_.Report((found != nullptr ? *found : root_).location,
                          "a workflow is a map with 'datasets', under which each name has its 'read' and 'write'");
    }
    diagnostics_.ThrowIfAny();
  }

  // Only the connection in use is filled in, so that the others need not have their variables set.
  BindContext ContextFor(const Option& endpoint) {
    parameters_.RequireFilled(endpoint);
    BindContext context{submission_.folder, connections_, submission_.environment};
    const Option* name = endpoint.Find("connection");
    if (name != nullptr && connections_.contains(name->AsText())) {
      try {
        context.connections[name->text] = parameters_.Filled(connections_.at(name->text), {});
      } catch (const Mistake& mistake) {
        name->Fail("in the connection {}, {}", Quoted(name->text), mistake.what());
      }
    }
    return context;
  }

  Relation AddSource(Draft& draft, const std::string& dataset) const {
    Relation relation = AddRead(draft, sources_.at(dataset));
    for (const auto& [owner, field] : untyped_) {
      if (owner == dataset) Untype(draft, relation, relation.columns[field]);
    }
    return relation;
  }

  Relation BindRead(Draft& draft, const std::string& dataset, const Option& read) {
    BindContext context = ContextFor(read);
    if (const auto found = hints_.find(dataset); found != hints_.end()) context.hints = found->second;
    sources_.emplace(dataset, BindSource(read, context));
    Relation relation = AddSource(draft, dataset);
    reads_.push_back({&read, dataset, relation.node});
    return relation;
  }

  // The columns of the table that `write` names, if it is there.
  std::optional<Schema> ExistingColumns(Option write) {
    std::erase_if(write.items, [](const Option& item) { return item.key != "connection" && item.key != "table"; });
    const BindContext context = ContextFor(write);
    try {
      return BindSource(write, context)->schema();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kTransient) throw;
      return std::nullopt;
    }
  }

  void BindWrite(DatasetBinder& binder, const Option& dataset, Relation relation, const Option& write) {
    // With columns unknown, only the options that name none can be checked.
    if (write.Find("partition_by") != nullptr || write.Find("connection") != nullptr) RequireBound(relation);
    const sql::Statement* statement = script_.StatementOf(dataset.key);
    if (statement != nullptr) FitToTable(*statement, [&] { return ExistingColumns(write); }, relation);
    Schema schema = SchemaOf(relation);
    if (!IsBound(relation)) schema = {{"any", TypeKind::kText}};
    const std::shared_ptr<const Target> target = BindTarget(write, schema, ContextFor(write));
    binder.SetOrigin(dataset.key, "write", write.location);
    writes_.push_back({&write, dataset.key, AddWrite(binder.draft(), relation, target), target->Describe(),
                       std::max(write.location, statement != nullptr ? statement->end : Location())});
  }

  RejectPolicy BindRejects(const Option& rejects) {
    if (!rejects.is_scalar() && !diagnostics_.CheckKeys(rejects, kRejectOptions)) throw FollowingMistake();
    RejectPolicy policy;
    if (const Option* max = rejects.Find("max")) {
      diagnostics_.Attempt(max->location, [&] {
        parameters_.RequireFilled(*max);
        BindRejectLimit(*max, policy);
      });
    }
    const Option& write = rejects.is_scalar() ? rejects : rejects.Get("write");
    const std::shared_ptr<const Target> target = BindTarget(write, RejectSchema(), ContextFor(write));
    writes_.push_back({.option = &write, .canonical_name = target->Describe()});
    policy.target = target->spec();
    return policy;
  }

  Workflow BindAll(DatasetBinder& binder) {
    for (const Option& dataset : datasets().items) {
      const Relation relation = binder.Dataset({.text = dataset.key});
      const Option* write = dataset.Find("write");
      for (const Option& target : write == nullptr ? std::span<const Option>() : write->AsList()) {
        diagnostics_.Attempt(target.location, [&] { BindWrite(binder, dataset, relation, target); });
      }
    }
    Workflow& whole = binder.draft().workflow;
    if (const Option* rejects = root_.Find("rejects")) {
      diagnostics_.Attempt(rejects->location, [&] { whole.rejects = BindRejects(*rejects); });
    }
    if (is_script()) ReportReadsAfterWrites(reads_, writes_, submission_.folder, diagnostics_);
    if (is_script()) diagnostics_.ThrowIfAny();
    ReportOverlaps(whole, reads_, writes_, submission_.folder, diagnostics_);
    diagnostics_.ThrowIfAny();

    Workflow workflow = Tidied(whole);
    if (workflow.nodes.empty()) {
      diagnostics_.Report(datasets().key_location,
                          is_script() ? "the script writes nothing; add COPY ... TO 'file'"
                                      : "the workflow writes and checks nothing; give a dataset a 'write'");
      diagnostics_.ThrowIfAny();
    }
    return workflow;
  }

  Workflow BindPreview(DatasetBinder& binder) {
    Relation relation;
    diagnostics_.Attempt({}, [&] { relation = binder.Dataset({.text = submission_.preview_dataset}); });
    diagnostics_.ThrowIfAny();
    std::vector<std::string> notes;
    for (const auto& [dataset, source] : sources_) {
      if (submission_.preview_dataset == kQueryDataset) break;
      for (const std::string& guess : source->Guesses()) notes.push_back(dataset + ": " + guess);
    }
    Draft& draft = binder.draft();
    binder.SetOrigin(submission_.preview_dataset, "preview", {});
    if (submission_.preview_rows >= 0) AddLimit(draft, relation, submission_.preview_rows);
    AddWrite(draft, relation, MakeCollectTarget(SchemaOf(relation), std::move(notes)));
    if (root_.Find("rejects") != nullptr) draft.workflow.rejects = {MakeCollectTarget(RejectSchema())->spec()};
    return Tidied(draft.workflow);
  }

  // Binds the datasets again on the sources found before, with the types that `change` gives their columns.
  bool BindsWith(const std::function<void(const std::string& dataset, Layout& columns)>& change) const {
    Diagnostics trial(submission_.workflow);
    DatasetBinder binder(datasets(), parameters_, sql_, trial, now_microseconds_,
                         [&](Draft& draft, const std::string& dataset, const Option& read) {
                           if (!sources_.contains(dataset)) read.Fail("this source could not be bound");
                           Relation relation = AddSource(draft, dataset);
                           change(dataset, relation.columns);
                           return relation;
                         });
    for (const Option& dataset : datasets().items) {
      if (trial.empty() && (!is_preview() || dataset.key == submission_.preview_dataset)) {
        binder.Dataset({.text = dataset.key});
      }
    }
    return trial.empty();
  }

  bool BindsRetyped(const Retyping& fields) const {
    return BindsWith([&](const std::string& dataset, Layout& columns) {
      for (const auto& [field, other] : fields) {
        if (field.first == dataset) columns[field.second].type = other.type;
      }
    });
  }

  const Submission& submission_;
  const SourceHints& hints_;
  const FieldSet untyped_;
  const int64_t now_microseconds_;
  Diagnostics diagnostics_;
  ScriptOutline script_;
  Option root_;
  Parameters parameters_;
  mutable SqlInputs sql_;  // Only remembers what it has parsed and named.
  const std::map<std::string, std::string> connections_;
  std::map<std::string, std::shared_ptr<const Source>> sources_;
  std::vector<Endpoint> reads_;
  std::vector<Endpoint> writes_;
};

}  // namespace

std::span<const OptionSpec> WorkflowOptions() { return kWorkflowOptions; }

std::span<const OptionSpec> RejectOptions() { return kRejectOptions; }

Workflow BindYamlWorkflow(const Submission& submission, const SourceHints& hints, int64_t now_microseconds) {
  WorkflowBinder binder(submission, hints, now_microseconds);
  try {
    return binder.Run();
  } catch (const Error& error) {
    // A day's file without any discount, or with one "n/a" that the sample met, must not make `sum(discount)` a
    // mistake.
    const Retyping retyping = binder.FieldsToRetype();
    if (retyping.empty()) throw;
    FieldSet untyped;
    SourceHints narrowed = hints;
    for (const auto& [field, other] : retyping) {
      if (!other.doubt.empty()) {
        Throw(error.kind(), "{}\ncolumn {} of {} is text, since {}", Trim(error.what()),
              Quoted(binder.NameOf(field.first, field.second)), Quoted(field.first), other.doubt);
      }
      if (other.hint.empty()) untyped.insert(field);
      if (!other.hint.empty()) narrowed[field.first].push_back(other.hint);
    }
    return WorkflowBinder(submission, narrowed, now_microseconds, std::move(untyped)).Run();
  }
}

}  // namespace sluice
