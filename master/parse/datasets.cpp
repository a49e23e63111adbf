#include "master/parse/datasets.h"

#include <algorithm>
#include <utility>

#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr size_t kMaxDatasetDepth = 1000;

constexpr OptionSpec kDatasetOptions[] = {
    {"read", OptionSpec::Shape::kAny, "A path, or a map that describes a source."},
    {"from", OptionSpec::Shape::kText, "Another dataset, in place of a source."},
    {"sql", OptionSpec::Shape::kText, "A query over other datasets and files, in place of a source."},
    {"view", OptionSpec::Shape::kAny, "A stored view: its name, or a map with 'name' and 'params'."},
    {"steps", OptionSpec::Shape::kList, "What is done to the rows, in order."},
    {"write", OptionSpec::Shape::kAny, "A target, or a list of targets."},
    {"description", OptionSpec::Shape::kText, "For readers of the file."}};

constexpr std::string_view kInputKeys[] = {"read", "from", "sql", "view"};

const Step& FindStep(const std::string& name, Location location) {
  std::vector<std::string> names;
  for (const Step* step : Steps()) {
    if (step->name == name) return *step;
    names.emplace_back(step->name);
  }
  if (name == "write") throw Mistake(location, "'write' is no step; put it after the list, indented like 'steps'");
  throw Mistake(location, Format("unknown step {}{}", Quoted(name), DidYouMean(name, names)));
}

// The one `name: value` of an item in a list of steps.
const Option& OnlyEntry(const Option& step) {
  if (step.is_scalar() && !step.text.empty()) {
    const std::string name = step.text.substr(0, step.text.find_first_of(": "));
    step.Fail("a step is its name, a colon, a space and its value: '{}: ...'", FindStep(name, step.location).name);
  }
  if (!step.is_map() || step.items.empty()) step.Fail("a step looks like '- filter: amount > 0'");
  if (step.items.size() > 1) {
    throw Mistake(step.items[1].key_location,
                  Format("{} stands beside {}: start a new step with '- ', or indent an option further",
                         Quoted(step.items[1].key), Quoted(step.items[0].key)));
  }
  return step.items[0];
}

}  // namespace

std::span<const OptionSpec> DatasetOptions() { return kDatasetOptions; }

DatasetBinder::DatasetBinder(const Option& datasets, const Parameters& parameters, SqlInputs& sql,
                             Diagnostics& diagnostics, int64_t now_microseconds, ReadFunction read)
    : datasets_(datasets),
      parameters_(parameters),
      sql_(sql),
      diagnostics_(diagnostics),
      now_microseconds_(now_microseconds),
      read_(std::move(read)),
      bound_(datasets.items.size()) {
  for (const Option& dataset : datasets.items) places_.emplace(dataset.key, places_.size());
}

void DatasetBinder::SetOrigin(const std::string& dataset, std::string_view step, Location location) {
  draft_.origin = std::make_shared<Origin>(Origin{dataset, std::string(step), location});
}

Relation DatasetBinder::Dataset(const Option& name) {
  const auto found = places_.find(name.AsText());
  if (found == places_.end()) {
    std::vector<std::string> names;
    for (const Option& dataset : datasets_.items) names.push_back(dataset.key);
    name.Fail("unknown dataset {}{}", Quoted(name.text), DidYouMean(name.text, names));
  }
  std::optional<Relation>& bound = bound_[found->second];
  if (bound) return *bound;
  if (const auto start = std::ranges::find(in_progress_, name.text); start != in_progress_.end()) {
    name.Fail("these datasets form a cycle: {} -> {}", Join(std::span(start, in_progress_.end()), " -> "), name.text);
  }
  if (in_progress_.size() == kMaxDatasetDepth) {
    name.Fail("more than {} datasets wait for one another here; define each before those that use it",
              kMaxDatasetDepth);
  }

  const std::shared_ptr<const Origin> origin = draft_.origin;
  const uint32_t unit = std::exchange(draft_.unit, 0);
  in_progress_.push_back(name.text);
  bound = BindDataset(datasets_.items[found->second]);
  in_progress_.pop_back();
  draft_.origin = origin;
  draft_.unit = unit;
  return *bound;
}

Relation DatasetBinder::Table(const Option& name) {
  std::vector<std::string> names;
  for (const Option& dataset : datasets_.items) names.push_back(dataset.key);
  const std::optional<size_t> place = FindName(names, name.text);
  // A dataset may take the name of the view that it reads.
  if (!place || names[*place] == in_progress_.back()) {
    if (std::optional<Relation> view = TryView(name)) return std::move(*view);
  }
  if (place) return Dataset({.text = names[*place], .location = name.location});
  std::erase(names, in_progress_.back());
  name.Fail("unknown table {}{}", Quoted(name.text),
            names.empty() ? "; a file's name needs single quotes" : DidYouMean(name.text, names));
}

std::optional<Relation> DatasetBinder::TryView(const Option& name) {
  try {
    return read_(draft_, in_progress_.back(), {.text = name.text, .location = name.location, .key = "view"});
  } catch (const UnknownView&) {
    return std::nullopt;
  }
}

Relation DatasetBinder::Source(const std::string& name, const Option& read) {
  const auto [source, is_new] = sources_.emplace(name, UnboundRelation());
  if (!is_new) return source->second;
  const std::shared_ptr<const Origin> origin = draft_.origin;
  SetOrigin(name, "read", read.location);
  Attempt(read.location, [&] { source->second = read_(draft_, name, read); });
  draft_.origin = origin;
  return source->second;
}

void DatasetBinder::Apply(const Option& steps, Relation& relation) {
  if (steps.is_scalar() && steps.text.empty()) return;
  if (!steps.is_list()) {
    diagnostics_.Report(steps.location, Format("{} takes a list: start each step with '- '", Quoted(steps.key)));
    relation = UnboundRelation();
  }
  for (const Option& step : steps.is_list() ? steps.AsList() : std::span<const Option>()) {
    if (draft_.workflow.nodes.size() > kMaxActivities) {
      diagnostics_.Report({}, Format("the workflow has more than {} activities; divide it", kMaxActivities));
      relation = UnboundRelation();
      return;
    }
    ApplyStep(step, relation);
  }
}

bool DatasetBinder::Attempt(Location location, const std::function<void()>& part) {
  return diagnostics_.Attempt(location, part);
}

Relation DatasetBinder::BindDataset(const Option& dataset) {
  Relation relation = UnboundRelation();
  const bool keys_known = diagnostics_.CheckKeys(dataset, kDatasetOptions);
  const bool has_input = std::ranges::any_of(kInputKeys, [&](std::string_view key) { return dataset.Find(key); });
  if (has_input) {
    Attempt(dataset.key_location, [&] { relation = BindInput(dataset); });
  } else if (keys_known) {
    diagnostics_.Report(dataset.key_location,
                        Format("{} needs an input: 'read', 'from', 'sql' or 'view'", Quoted(dataset.key)));
  }
  const Option* steps = dataset.Find("steps");
  if (steps != nullptr) Apply(*steps, relation);
  // The unknown key may be the steps, misspelt.
  return keys_known || steps != nullptr ? relation : UnboundRelation();
}

Relation DatasetBinder::BindInput(const Option& dataset) {
  const Option* input = nullptr;
  for (const Option& item : dataset.items) {
    if (std::ranges::find(kInputKeys, item.key) == std::end(kInputKeys)) continue;
    if (input != nullptr) {
      throw Mistake(item.key_location, Format("a dataset has one input, and this one has {} already; a join or a union "
                                              "step brings in another",
                                              Quoted(input->key)));
    }
    input = &item;
  }
  parameters_.RequireFilled(*input);
  if (input->key == "from") return Dataset(*input);
  SetOrigin(dataset.key, input->key, input->key_location);
  Relation relation = UnboundRelation();
  Attempt(input->location, [&] {
    relation = input->key == "sql" ? sql_.Bind(*this, dataset.key, *input) : read_(draft_, dataset.key, *input);
  });
  return relation;
}

// After a mistake, later steps are checked as far as the columns are still known.
void DatasetBinder::ApplyStep(const Option& step, Relation& relation) {
  const Step* kind = nullptr;
  const bool bound = Attempt(step.location, [&] {
    const Option& entry = OnlyEntry(step);
    kind = &FindStep(entry.key, entry.key_location);
    parameters_.RequireFilled(entry);
    const bool takes_options = !kind->options.empty() && (entry.is_map() || !kind->short_form);
    if (takes_options && !diagnostics_.CheckKeys(entry, kind->options)) throw FollowingMistake();
    SetOrigin(in_progress_.back(), kind->name, entry.key_location);
    kind->bind(*this, relation, entry);
  });
  if (!bound && (kind == nullptr || !kind->keeps_columns)) relation = UnboundRelation();
}

}  // namespace sluice
