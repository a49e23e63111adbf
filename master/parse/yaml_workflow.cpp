#include "master/parse/yaml_workflow.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <set>

#include "common/base/strings.h"
#include "common/connector/collect/collect.h"
#include "common/connector/file/file_connector.h"
#include "common/connector/registry/registry.h"
#include "master/catalog/hiding.h"
#include "master/parse/datasets.h"
#include "master/parse/kept_types.h"
#include "master/parse/overlaps.h"
#include "master/parse/views.h"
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
                 const Authority& authority, FieldSet untyped = {})
      : submission_(submission),
        hints_(hints),
        untyped_(std::move(untyped)),
        now_microseconds_(now_microseconds),
        authority_(authority),
        opened_(submission, authority),
        sql_(submission, script_, parameters_, now_microseconds, root_.Find("rejects") != nullptr) {}

  Workflow Run() {
    if (is_script()) {
      sql::AddOption(root_, "datasets", script_.Datasets(sql_));
    } else {
      CheckOutline();
    }
    for (Option& section : root_.items) {
      if ((section.key == "datasets" && !is_script()) || section.key == "rejects") parameters_.Fill(section);
    }
    ViewBinder views(authority_, now_microseconds_, std::bind_front(&WorkflowBinder::BindRead, this));
    DatasetBinder binder(datasets(), parameters_, sql_, diagnostics_, now_microseconds_,
                         [&](Draft& draft, const std::string& dataset, const Option& read) {
                           return read.key == "view" ? views.Bind(draft, read) : BindOwnRead(draft, dataset, read);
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

  // A line for each input whose emptiness may be why its columns are unknown.
  std::string NotesOnEmptyFiles() const {
    std::string notes;
    for (const auto& [dataset, source] : sources_) {
      const bool is_file = source->spec().connector == kFileConnector;
      if (!is_file || source->bytes() > 0 || Hides(dataset)) continue;
      notes += Format("\n{} is empty, so it has no columns but those declared under 'columns'", source->Describe());
    }
    return notes;
  }

  bool Hides(const std::string& dataset) const { return IsInView(dataset) && !authority_.rights.is_admin; }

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

  Relation AddSource(Draft& draft, const std::string& dataset) const {
    Relation relation = AddRead(draft, sources_.at(dataset));
    for (const auto& [owner, field] : untyped_) {
      if (owner == dataset) Untype(draft, relation, relation.columns[field]);
    }
    return relation;
  }

  Relation BindRead(Draft& draft, const std::string& dataset, const Option& read, OpenedWorkflow& owner) {
    BindContext context = owner.ContextFor(read, Use::kRead);
    if (const auto found = hints_.find(dataset); found != hints_.end()) context.hints = found->second;
    sources_.emplace(dataset, BindSource(read, context));
    return AddSource(draft, dataset);
  }

  Relation BindOwnRead(Draft& draft, const std::string& dataset, const Option& read) {
    if (IsInView(dataset)) read.Fail("a dataset's name cannot start with '{}'", kViewDatasetPrefix);
    Relation relation = BindRead(draft, dataset, read, opened_);
    reads_.push_back({&read, dataset, relation.node});
    return relation;
  }

  // The columns of the table that `write` names, if it is there.
  std::optional<Schema> ExistingColumns(Option write) {
    std::erase_if(write.items, [](const Option& item) { return item.key != "connection" && item.key != "table"; });
    const BindContext context = opened_.ContextFor(write, Use::kWrite);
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
    const std::shared_ptr<const Target> target = BindTarget(write, schema, opened_.ContextFor(write, Use::kWrite));
    binder.SetOrigin(dataset.key, "write", write.location);
    writes_.push_back({&write, dataset.key, AddWrite(binder.draft(), relation, target), target->Describe(),
                       std::max(write.location, statement != nullptr ? statement->end : Location())});
  }

  RejectPolicy BindRejects(const Option& rejects) {
    if (rejects.Find("connection") != nullptr || rejects.Find("path") != nullptr) {
      rejects.Fail("a target with options stands under 'write', as in rejects: {{write: {{connection: c, table: t}}}}");
    }
    if (!rejects.is_scalar() && !diagnostics_.CheckKeys(rejects, kRejectOptions)) throw FollowingMistake();
    RejectPolicy policy;
    if (const Option* max = rejects.Find("max")) {
      diagnostics_.Attempt(max->location, [&] {
        parameters_.RequireFilled(*max);
        BindRejectLimit(*max, policy);
      });
    }
    const Option& write = rejects.is_scalar() ? rejects : rejects.Get("write");
    const std::shared_ptr<const Target> target =
        BindTarget(write, RejectSchema(), opened_.ContextFor(write, Use::kWrite));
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
    ReportLostIncrements(whole, reads_, writes_, submission_.folder, diagnostics_);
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
      if (Hides(dataset)) continue;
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
    const auto read_again = [&](Draft& draft, const std::string& dataset, const Option& read, auto&... /*owner*/) {
      if (!sources_.contains(dataset)) read.Fail("this source could not be bound");
      Relation relation = AddSource(draft, dataset);
      change(dataset, relation.columns);
      return relation;
    };
    ViewBinder views({authority_.rights, authority_.read_record}, now_microseconds_, read_again);
    DatasetBinder binder(datasets(), parameters_, sql_, trial, now_microseconds_,
                         [&](Draft& draft, const std::string& dataset, const Option& read) {
                           return read.key == "view" ? views.Bind(draft, read) : read_again(draft, dataset, read);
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
  const Authority& authority_;
  OpenedWorkflow opened_;
  Diagnostics& diagnostics_ = opened_.diagnostics();
  Option& root_ = opened_.root();
  Parameters& parameters_ = opened_.parameters();
  ScriptOutline& script_ = opened_.script();
  mutable SqlInputs sql_;  // Only remembers what it has parsed and named.
  std::map<std::string, std::shared_ptr<const Source>> sources_;
  std::vector<Endpoint> reads_;
  std::vector<Endpoint> writes_;
};

}  // namespace

std::span<const OptionSpec> WorkflowOptions() { return kWorkflowOptions; }

std::span<const OptionSpec> RejectOptions() { return kRejectOptions; }

Workflow BindYamlWorkflow(const Submission& submission, const SourceHints& hints, int64_t now_microseconds,
                          const Authority& authority) {
  WorkflowBinder binder(submission, hints, now_microseconds, authority);
  try {
    return binder.Run();
  } catch (const Error& error) {
    // A day's file without any discount, or with one "n/a" that the sample met, must not make `sum(discount)` a
    // mistake.
    const Retyping retyping = binder.FieldsToRetype();
    if (retyping.empty()) {
      if (const std::string notes = binder.NotesOnEmptyFiles(); !notes.empty()) {
        Throw(error.kind(), "{}{}", Trim(error.what()), notes);
      }
      throw;
    }
    FieldSet untyped;
    SourceHints narrowed = hints;
    for (const auto& [field, other] : retyping) {
      if (!other.doubt.empty()) {
        if (binder.Hides(field.first)) throw;
        Throw(error.kind(), "{}\ncolumn {} of {} is text, since {}", Trim(error.what()),
              Quoted(binder.NameOf(field.first, field.second)), Quoted(field.first), other.doubt);
      }
      if (other.hint.empty()) untyped.insert(field);
      if (!other.hint.empty()) narrowed[field.first].push_back(other.hint);
    }
    return WorkflowBinder(submission, narrowed, now_microseconds, authority, std::move(untyped)).Run();
  }
}

}  // namespace sluice
