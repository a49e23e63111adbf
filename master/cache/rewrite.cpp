#include "master/cache/rewrite.h"

#include <algorithm>
#include <numeric>

namespace sluice::cache {
namespace {

uint32_t PlaceOf(const Digest& column, const std::vector<Digest>& columns) {
  return static_cast<uint32_t>(std::ranges::find(columns, column) - columns.begin());
}

void ReadFromCache(const Entry& entry, const Site& site, Stage& stage) {
  CachedInput cached{entry.name, entry.parts, {}, PlaceOf(kPositionColumn, entry.columns), entry.position_base};
  for (const Digest& column : site.columns) cached.columns.push_back(PlaceOf(column, entry.columns));
  std::get<ScanInput>(stage.input).cached = std::move(cached);
  stage.units = 0;
  for (const CachePart& part : entry.parts) stage.units += part.blocks;
  stage.units = std::max<int64_t>(stage.units, 1);
  stage.bytes = static_cast<double>(entry.bytes()) * static_cast<double>(site.columns.size() + 1) /
                static_cast<double>(entry.columns.size() + 1);
  stage.spot = -1;
}

Operation LoadAll(const ScanInput& scan, Layout output) {
  LoadOp load{std::vector<uint32_t>(scan.request.columns.size())};
  std::iota(load.columns.begin(), load.columns.end(), 0);
  return {.op = load, .output = std::move(output), .activity = scan.activity};
}

// A scan of its own, so that neither the columns of other plans nor the rows that this one skips can change the job.
Stage FillingStage(const Stage& scanning, const Fill& fill, uint32_t number) {
  const ScanInput& own = *scanning.SourceScan();
  ScanInput scan{.source = own.source, .activity = own.activity};
  Layout layout;
  for (const auto& [digest, column] : fill.columns) {
    const auto id = static_cast<ColumnId>(layout.size() + 1);
    if (column.read) {
      scan.request.columns.push_back(*column.read);
      scan.request.columns.back().column.id = id;
      layout.push_back(scan.request.columns.back().column);
    } else {
      scan.position = id;
      layout.push_back({id, "position", TypeKind::kBigint});
    }
  }
  const Operation keep{.op = KeepOp{number}, .input = 0, .output = layout, .activity = own.activity};
  return {.input = scan,
          .operations = {LoadAll(scan, layout), keep},
          .units = scanning.units,
          .bytes = scanning.bytes,
          .only_fills = true};
}

class Rewriter {
 public:
  Rewriter(const Survey& survey, const Choice& choice, const Plan& plan)
      : survey_(survey),
        choice_(choice),
        plan_(plan),
        needed_(survey.trace.Needed({choice.hits.begin(), choice.hits.end()})) {}

  // What is left of a stage, and then a stage for each hit in it. They take its place, so the order of rows holds.
  void AddStages(StageId id, std::vector<Stage>& stages) const {
    const Stage& whole = plan_.stages[id];
    std::vector<Stage> parts{whole};
    parts[0].operations.clear();
    if (whole.spot >= 0 && choice_.hits[whole.spot] != nullptr) {
      ReadFromCache(*choice_.hits[whole.spot], survey_.sites[whole.spot], parts[0]);
    }
    // Where the output of the input, and of each operation, now comes from.
    std::vector<Outlet> outlets(1);
    for (const Operation& operation : whole.operations) {
      const auto spot = static_cast<uint32_t>(operation.spot);
      const bool ends_spot = survey_.sites[spot].operation + 1 == std::ssize(outlets);
      const Entry* hit = choice_.hits[spot];
      Outlet outlet = outlets[operation.input + 1];
      if (hit != nullptr && ends_spot) {
        outlet = {parts.size(), 0};
        parts.push_back(CachedStage(whole, operation, *hit, survey_.sites[spot]));
      } else if (hit == nullptr && needed_[spot]) {
        std::vector<Operation>& operations = parts[outlet.part].operations;
        operations.push_back(operation);
        operations.back().input = std::exchange(outlet.operation, static_cast<int32_t>(operations.size() - 1));
        if (ends_spot) AddKeeps(spot, operations);
      }
      outlets.push_back(outlet);
    }
    for (Stage& part : parts) {
      if (!part.operations.empty()) stages.push_back(std::move(part));
    }
  }

 private:
  struct Outlet {
    size_t part = 0;
    int32_t operation = -1;
  };

  static Stage CachedStage(const Stage& whole, const Operation& spared, const Entry& entry, const Site& site) {
    ScanInput scan{.activity = spared.activity};
    for (const ColumnRef& column : spared.output) scan.request.columns.push_back({.column = column});
    Stage stage{.input = scan, .operations = {LoadAll(scan, spared.output)}, .deterministic = whole.deterministic};
    ReadFromCache(entry, site, stage);
    return stage;
  }

  // After the last of the operations.
  void AddKeeps(uint32_t spot, std::vector<Operation>& operations) const {
    const auto input = static_cast<int32_t>(operations.size() - 1);
    for (uint32_t number = 0; number < choice_.fills.size(); ++number) {
      if (choice_.fills[number].spot != spot) continue;
      Operation keep{.op = KeepOp{number}, .input = input, .activity = operations[input].activity};
      for (const auto& column : choice_.fills[number].columns) {
        keep.output.push_back(operations[input].output[PlaceOf(column.first, survey_.sites[spot].columns)]);
      }
      operations.push_back(std::move(keep));
    }
  }

  const Survey& survey_;
  const Choice& choice_;
  const Plan& plan_;
  const std::vector<bool> needed_;
};

}  // namespace

void Rewrite(const Survey& survey, const Choice& choice, Plan& plan) {
  const bool has_hits = std::ranges::any_of(choice.hits, std::identity());
  if (!has_hits && choice.fills.empty()) return;
  std::vector<Stage> stages;
  const Rewriter rewriter(survey, choice, plan);
  for (StageId id = 0; id < plan.stages.size(); ++id) rewriter.AddStages(id, stages);
  for (uint32_t number = 0; number < choice.fills.size(); ++number) {
    const Fill& fill = choice.fills[number];
    if (survey.trace.spots[fill.spot].is_source) {
      stages.push_back(FillingStage(plan.stages[survey.sites[fill.spot].stage], fill, number));
    }
  }
  plan.stages = std::move(stages);
  // The run's counts would say that the spared steps drop all rows.
  if (has_hits) {
    for (ActivityLabel& activity : plan.activities) activity.statistics_key.clear();
  }
}

}  // namespace sluice::cache
