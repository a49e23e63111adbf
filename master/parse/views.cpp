#include "master/parse/views.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/activity/fence.h"
#include "common/base/codec.h"
#include "common/base/descriptor.h"
#include "common/base/strings.h"
#include "common/data/compare.h"
#include "common/io/file_store.h"
#include "common/text/parse_scalar.h"
#include "master/catalog/catalog.h"
#include "master/catalog/hiding.h"
#include "master/parse/datasets.h"

namespace sluice {
namespace {

using Shape = OptionSpec::Shape;

constexpr size_t kMaxViewDepth = 32;
constexpr int64_t kLongestAgeMicroseconds = 366LL * 24 * 3600 * 1'000'000;
constexpr std::string_view kOwnDataset = "result";  // Of a file whose input and steps stand at its top.

constexpr OptionSpec kUseOptions[] = {{"name", Shape::kText, "A stored view.", {}, true},
                                      {"params", Shape::kMap, "Values for the view's parameters."}};

constexpr std::string_view kHeadingKeys[] = {"name", "level", "source", "description"};
constexpr std::string_view kWorkflowKeys[] = {"parameters", "params", "connections", "datasets", "rejects", "max_age"};

Option& MapAt(Option& root, const std::string& key) {
  const auto found = std::ranges::find(root.items, key, &Option::key);
  if (found == root.items.end()) return root.items.emplace_back(Option{.kind = Option::Kind::kMap, .key = key});
  found->AsMap();
  return *found;
}

// A view's file is a workflow, with a heading, with `parameters`, and perhaps with one dataset written at its top.
void ReshapeView(Option& root) {
  if (!root.is_map()) root.Fail("a view is a map with an input ('read', 'sql' or 'view') and 'steps'");
  Option own{.kind = Option::Kind::kMap, .location = root.location, .key = std::string(kOwnDataset)};
  own.key_location = root.location;
  std::erase_if(root.items, [&](const Option& item) {
    if (std::ranges::count(kHeadingKeys, item.key) + std::ranges::count(kWorkflowKeys, item.key) > 0) return false;
    if (!item.key.starts_with("x-")) own.items.push_back(item);
    return true;
  });
  for (Option& item : own.items) {
    if (item.key == "storage") item.key = "read";
  }
  if (!own.items.empty() || MapAt(root, "datasets").items.empty()) {
    if (MapAt(root, "datasets").Find(kOwnDataset) != nullptr) own.Fail("give the dataset '{}' another name", own.key);
    MapAt(root, "datasets").items.push_back(std::move(own));
  }
  const std::vector<Option> parameters = MapAt(root, "parameters").items;
  std::vector<Option>& all = MapAt(root, "params").items;
  all.insert(all.begin(), parameters.begin(), parameters.end());
}

// Returns its datasets, with parameters filled in.
const Option& FillDatasets(OpenedWorkflow& view) {
  Option& datasets = MapAt(view.root(), "datasets");
  view.parameters().Fill(datasets);
  return datasets;
}

// Such as 12, 0.5 or 2026-03-01.
bool IsDigitGroups(std::string_view value) {
  const std::vector<std::string_view> groups = absl::StrSplit(value, absl::ByAnyChar(".-"));
  return std::ranges::all_of(
      groups, [](std::string_view group) { return !group.empty() && std::ranges::all_of(group, absl::ascii_isdigit); });
}

bool Mentions(const Option& tree, std::string_view text) {
  return tree.text.find(text) != std::string::npos ||
         std::ranges::any_of(tree.items, [&](const Option& item) { return Mentions(item, text); });
}

// Whether a value can be nothing but a value in the view. Between SQL's quotes a quote is doubled, so a probe that
// holds one survives only where the parameter stands bare.
bool StaysValue(ViewDefinition definition, const Authority& author, const std::string& name, const std::string& value) {
  if (IsDigitGroups(value)) return true;
  if (value.starts_with('.') || value.find_first_of("\\/*?[") != std::string::npos) return false;
  const std::string probe = "\x01'\x02";
  definition.submission.params[name] = probe;
  OpenedWorkflow view(definition.submission, author, ReshapeView);
  const Option* connections = view.root().Find("connections");
  const bool shapes_url =
      (connections != nullptr && Mentions(*connections, "${")) || !definition.submission.connections.text.empty();
  return !shapes_url && !Mentions(FillDatasets(view), probe);
}

// The nodes from `first` on count under the view's name, and at the line that uses it.
void MoveIntoView(Workflow& workflow, size_t first, const std::string& prefix, Location location) {
  std::map<std::shared_ptr<const Origin>, std::shared_ptr<const Origin>> moved;
  for (Node& node : std::span(workflow.nodes).subspan(first)) {
    std::shared_ptr<const Origin>& origin = moved[node.origin];
    const std::string& dataset = node.origin->dataset;
    if (origin == nullptr) {
      Origin inside = *node.origin;
      if (!IsInView(dataset)) inside.dataset = prefix + dataset;
      inside.location = location;
      origin = std::make_shared<Origin>(std::move(inside));
    }
    node.origin = origin;
  }
}

// 0 if the view states none.
int64_t MaxAgeOf(const Option& root) {
  const Option* option = root.Find("max_age");
  if (option == nullptr) return 0;
  const std::optional<Interval> age = ParseInterval(option->AsText());
  const Int128 microseconds = age ? TotalMicroseconds(*age) : 0;
  if (microseconds <= 0 || microseconds > kLongestAgeMicroseconds) {
    option->Fail("'max_age' takes a time such as 30s, 10m or 2h, up to a year; not {}", Quoted(option->text));
  }
  return static_cast<int64_t>(microseconds);
}

// Lets the cache stand in for the reads among the view's own nodes, from `first` on, for that long.
void AllowAge(Workflow& workflow, size_t first, int64_t microseconds, const ViewDefinition& definition) {
  for (Node& node : std::span(workflow.nodes).subspan(first)) {
    if (AsRead(*node.activity) == nullptr || IsInView(node.origin->dataset)) continue;
    Origin origin = *node.origin;
    origin.max_age_microseconds = microseconds;
    origin.definition = Encode(definition);
    node.origin = std::make_shared<Origin>(std::move(origin));
  }
}

void AddOnce(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

}  // namespace

ViewBinder::ViewBinder(Authority authority, int64_t now_microseconds, ReadFunction read)
    : caller_(authority.rights),
      author_(std::move(authority)),
      now_microseconds_(now_microseconds),
      read_(std::move(read)) {
  author_.rights = Rights::Admin();
}

Relation ViewBinder::Bind(Draft& draft, const Option& use) {
  const Call call = CallOf(use, caller_);
  if (caller_.is_admin) return Expand(draft, call);
  for (const auto& [name, value] : call.arguments) {
    if (StaysValue(DefinitionFor({call.name}), author_, name, value)) continue;
    use.Fail(
        "only an admin may pass {} as {}: it could change what the view reads. Pass a number or a date, or where "
        "the view has the parameter in quotes, text without \\ / * ? [ or a leading dot",
        Quoted(value), Quoted(name));
  }
  try {
    Relation relation = Expand(draft, call);
    AddFence(draft, relation);
    return relation;
  } catch (const Error& error) {
    Throw(error.kind(), "the view {} cannot be read; {}", Quoted(call.name), kHiddenReason);
  }
}

ViewBinder::Call ViewBinder::CallOf(const Option& use, const Rights& rights) const {
  if (use.is_map()) use.CheckKeys({kUseOptions});
  const Option& name = use.is_map() ? use.Get("name") : use;
  Call call{.name = AsciiLower(name.AsText()), .location = use.location};
  const std::optional<std::string> record = author_.read_record(ViewKey(call.name));
  const View view = record ? Decode<View>(*record) : View();
  if (!record || !rights.Sees(view)) throw UnknownView(name.location, NoSuchView(name.text));

  std::vector<std::string> known;
  for (const auto& parameter : view.parameters) known.push_back(parameter.first);
  const Option* arguments = use.Find("params");
  for (const Option& argument : arguments != nullptr ? arguments->AsMap() : std::span<const Option>()) {
    if (!view.parameters.contains(argument.key)) {
      throw Mistake(argument.key_location, Format("the view {} has no parameter {}{}", Quoted(call.name),
                                                  Quoted(argument.key), DidYouMean(argument.key, known)));
    }
    call.arguments[argument.key] = argument.AsText();
  }
  return call;
}

ViewDefinition ViewBinder::DefinitionFor(const Call& call) const {
  const std::optional<std::string> record = author_.read_record(ViewDefinitionKey(call.name));
  if (!record) throw Mistake(call.location, NoSuchView(call.name));
  auto definition = Decode<ViewDefinition>(*record);
  for (const auto& [name, value] : call.arguments) definition.submission.params[name] = value;
  return definition;
}

Relation ViewBinder::Expand(Draft& draft, const Call& call) {
  const std::string variant = call.arguments.empty() ? "" : Format("#{:016x}", Checksum(Encode(call.arguments)));
  const std::string prefix = Format("{}{}{}/", kViewDatasetPrefix, call.name, variant);
  if (const auto found = bound_.find(prefix); found != bound_.end()) return found->second;
  if (std::ranges::count(in_progress_, call.name) > 0) {
    throw Mistake(call.location, Format("these views form a cycle: {} -> {}", Join(in_progress_, " -> "), call.name));
  }
  if (in_progress_.size() == kMaxViewDepth) {
    throw Mistake(call.location, Format("views can be nested at most {} deep", kMaxViewDepth));
  }
  in_progress_.push_back(call.name);
  const absl::Cleanup leave = [this] { in_progress_.pop_back(); };
  const size_t first = draft.workflow.nodes.size();
  Relation relation = BindDefinition(draft, call, prefix);
  MoveIntoView(draft.workflow, first, prefix, call.location);
  return bound_[prefix] = std::move(relation);
}

Relation ViewBinder::BindDefinition(Draft& draft, const Call& call, const std::string& prefix) {
  ViewDefinition definition = DefinitionFor(call);
  if (definition.dataset.empty()) {
    // Of a script, the view is then its bare query.
    definition.submission.purpose = Purpose::kPreview;
    definition.submission.preview_dataset = kQueryDataset;
  }
  OpenedWorkflow view(definition.submission, author_, ReshapeView);
  SqlInputs sql(definition.submission, view.script(), view.parameters(), now_microseconds_, true);
  const Option datasets = IsScript(definition.submission.workflow) ? view.script().Datasets(sql) : FillDatasets(view);
  DatasetBinder binder(datasets, view.parameters(), sql, view.diagnostics(), now_microseconds_,
                       [&](Draft& inner, const std::string& dataset, const Option& input) {
                         return BindInput(inner, prefix + dataset, input, view);
                       });
  std::swap(draft, binder.draft());
  const absl::Cleanup give_back = [&] { std::swap(draft, binder.draft()); };
  const Option name{.text = definition.dataset.empty() ? datasets.items.back().key : definition.dataset};
  Relation relation;
  view.diagnostics().Attempt({}, [&] {
    Workflow& workflow = binder.draft().workflow;
    const size_t first = workflow.nodes.size();
    relation = binder.Dataset(name);
    if (const int64_t age = MaxAgeOf(view.root())) AllowAge(workflow, first, age, definition);
  });
  view.diagnostics().ThrowIfAny();

  if (author_.described != nullptr && in_progress_.size() == 1) {
    author_.described->columns.clear();
    for (const ColumnRef& column : relation.columns) {
      author_.described->columns.emplace_back(column.name, column.type.ToString());
    }
  }
  return relation;
}

Relation ViewBinder::BindInput(Draft& draft, const std::string& dataset, const Option& input, OpenedWorkflow& view) {
  View* described = in_progress_.size() == 1 ? author_.described : nullptr;
  if (input.key == "view") {
    const Call call = CallOf(input, author_.rights);
    if (described != nullptr) AddOnce(described->views, call.name);
    return Expand(draft, call);
  }
  if (const Option* incremental = input.Find("incremental")) {
    incremental->Fail("a view gives the same rows to all who read it, so it cannot be incremental");
  }
  const size_t read_node = draft.workflow.nodes.size();
  Relation relation = read_(draft, dataset, input, view);
  if (described == nullptr) return relation;
  AddOnce(described->storage, AsRead(*draft.workflow.nodes[read_node].activity)->source->Describe());
  const Option* connection = input.Find("connection");
  if (connection != nullptr && !view.DefinesConnection(connection->text)) {
    AddOnce(described->connections, connection->text);
  }
  return relation;
}

View HeadingOf(const AddViewRequest& request) {
  const Submission& submission = request.definition.submission;
  const Authority author{Rights::Admin()};
  OpenedWorkflow opened(submission, author, ReshapeView);
  std::map<std::string, std::string> heading = request.heading;
  View view{.stamp = request.stamp};
  opened.diagnostics().Attempt({}, [&] {
    for (const std::string_view key : kHeadingKeys) {
      if (const Option* item = opened.root().Find(key)) heading.try_emplace(item->key, item->AsText());
    }
    for (const Option& item : MapAt(opened.root(), "parameters").items) {
      const auto given = submission.params.find(item.key);
      view.parameters[item.key] = given != submission.params.end() ? given->second : item.AsText();
    }
  });
  opened.diagnostics().ThrowIfAny();

  const std::string_view file = NameOf(submission.workflow.name);
  view.name = heading.try_emplace("name", file.substr(0, file.find('.'))).first->second;
  CheckCatalogName("view", view.name);
  const std::string& level = heading.try_emplace("level", "0").first->second;
  if (!absl::SimpleAtoi(level, &view.level) || view.level < 0) {
    Throw(ErrorKind::kUsage, "a level is a whole number from 0 up, not {}", Quoted(level));
  }
  view.source = heading["source"];
  view.description = heading["description"];
  return view;
}

}  // namespace sluice
