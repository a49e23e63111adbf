#include "common/plan/explanation.h"

#include "common/base/codec.h"
#include "common/text/json_writer.h"

namespace sluice {
namespace {

void WriteActivities(const std::vector<ExplainedActivity>& activities, std::span<const ActivityCounts> real,
                     JsonWriter& json) {
  size_t id = 0;
  json.Array(activities, [&](const ExplainedActivity& activity) {
    json.Object([&] {
      json.Member("id", id);
      json.Member("dataset", activity.dataset);
      json.Member("step", activity.step);
      json.Member("text", activity.text);
      json.Member("line", activity.line);
      json.Member("inputs", activity.inputs);
      json.Member("rows", activity.rows);
      json.Member("cost", activity.cost);
      if (id < real.size()) {
        json.Member("real_rows", real[id].rows_out);
        json.Member("real_seconds", static_cast<double>(real[id].nanoseconds) / 1e9);
      }
    });
    ++id;
  });
}

}  // namespace

std::string EncodeExplanation(const Explanation& explanation) { return Encode(explanation); }

Explanation DecodeExplanation(std::string_view bytes) { return Decode<Explanation>(bytes); }

void WriteExplanation(const Explanation& explanation, std::span<const ActivityCounts> real, JsonWriter& json) {
  json.Object([&] {
    json.Member("cost_as_written", explanation.cost_as_written);
    json.Member("cost", explanation.cost);
    json.Member("states_visited", explanation.states_visited);
    json.Member("within_budget", explanation.within_budget);
    json.Member("search_seconds", explanation.search_seconds);
    json.Key("transitions").Array(explanation.transitions, [&](const ExplainedTransition& transition) {
      json.Object([&] {
        json.Member("kind", transition.kind);
        json.Member("text", transition.text);
      });
    });
    WriteActivities(explanation.as_written, {}, json.Key("as_written"));
    WriteActivities(explanation.optimized, real, json.Key("optimized"));
    json.Member("groups", explanation.groups);
    json.Key("stages").Array(explanation.stages, [&](const ExplainedStage& stage) {
      json.Object([&] {
        json.Member("input", stage.input);
        json.Member("activities", stage.activities);
        json.Member("outputs", stage.outputs);
        json.Member("notes", stage.notes);
      });
    });
  });
}

}  // namespace sluice
