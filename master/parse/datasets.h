// Binds the datasets of a YAML workflow, each after those that it names.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/activity/step.h"
#include "master/parse/diagnostics.h"
#include "master/parse/parameters.h"
#include "master/parse/sql_inputs.h"

namespace sluice {

// What a dataset may hold.
std::span<const OptionSpec> DatasetOptions();

// For a view that is missing, or above the caller's level.
struct UnknownView : Mistake {
  using Mistake::Mistake;
};

class DatasetBinder : public StepContext {
 public:
  // Adds the activity of a dataset's `read`, or those of its `view`: the option's key tells which.
  using ReadFunction = std::function<Relation(Draft& draft, const std::string& dataset, const Option& read)>;

  // `datasets` is a map. All references outlive this.
  DatasetBinder(const Option& datasets, const Parameters& parameters, SqlInputs& sql, Diagnostics& diagnostics,
                int64_t now_microseconds, ReadFunction read);

  // Makes new nodes count under this step.
  void SetOrigin(const std::string& dataset, std::string_view step, Location location);

  bool Has(const std::string& dataset) const { return places_.contains(dataset); }
  // What a plain name in SQL's FROM means: a dataset, or else a stored view. Letter case does not matter.
  Relation Table(const Option& name);
  // A source that a query names itself. `name` is no dataset's, and `read` outlives this.
  Relation Source(const std::string& name, const Option& read);

  Draft& draft() override { return draft_; }
  Relation Dataset(const Option& name) override;
  void Apply(const Option& steps, Relation& relation) override;
  bool Attempt(Location location, const std::function<void()>& part) override;
  int64_t now_microseconds() const override { return now_microseconds_; }

 private:
  std::optional<Relation> TryView(const Option& name);
  Relation BindDataset(const Option& dataset);
  Relation BindInput(const Option& dataset);
  void ApplyStep(const Option& step, Relation& relation);

  const Option& datasets_;
  const Parameters& parameters_;
  SqlInputs& sql_;
  Diagnostics& diagnostics_;
  const int64_t now_microseconds_;
  const ReadFunction read_;
  Draft draft_;
  std::map<std::string, size_t> places_;
  std::vector<std::optional<Relation>> bound_;
  std::map<std::string, Relation> sources_;
  std::vector<std::string> in_progress_;  // Each waits for the next.
};

}  // namespace sluice
