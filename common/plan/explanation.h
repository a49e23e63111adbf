// A plan as people read it. The journal stores it, so members are only appended.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "common/plan/attempt.h"

namespace sluice {

class JsonWriter;

struct ExplainedActivity {
  std::string dataset;
  std::string step;
  std::string text;
  int32_t line = 0;
  std::vector<uint32_t> inputs;
  double rows = 0;  // Estimates; the cost is about nanoseconds of one core.
  double cost = 0;

  static auto Fields(auto& self) {
    return std::tie(self.dataset, self.step, self.text, self.line, self.inputs, self.rows, self.cost);
  }
};

struct ExplainedTransition {
  std::string kind;  // SWA, FAC, DIS, MER or SPL.
  std::string text;

  static auto Fields(auto& self) { return std::tie(self.kind, self.text); }
};

struct ExplainedStage {
  std::string input;
  std::vector<uint32_t> activities;
  std::vector<std::string> outputs;
  std::vector<std::string> notes;  // How joins get their tables, and what a source is asked for.

  static auto Fields(auto& self) { return std::tie(self.input, self.activities, self.outputs, self.notes); }
};

struct Explanation {
  std::vector<ExplainedActivity> as_written;
  std::vector<ExplainedActivity> optimized;  // As in Plan::activities. Groups and stages index into it.
  std::vector<ExplainedTransition> transitions;
  std::vector<std::vector<uint32_t>> groups;
  std::vector<ExplainedStage> stages;
  double cost_as_written = 0;
  double cost = 0;
  int64_t states_visited = 0;
  bool within_budget = true;
  double search_seconds = 0;

  static auto Fields(auto& self) {
    return std::tie(self.as_written, self.optimized, self.transitions, self.groups, self.stages, self.cost_as_written,
                    self.cost, self.states_visited, self.within_budget, self.search_seconds);
  }
};

std::string EncodeExplanation(const Explanation& explanation);
Explanation DecodeExplanation(std::string_view bytes);

// As `explain --json` prints it. `real` is empty, or has a run's counts for the optimised activities.
void WriteExplanation(const Explanation& explanation, std::span<const ActivityCounts> real, JsonWriter& json);

}  // namespace sluice
