#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/table.h"
#include "common/base/strings.h"
#include "common/plan/explanation.h"
#include "common/text/json_writer.h"

namespace sluice {
namespace {

constexpr size_t kMaxDescriptionBytes = 90;

struct Arguments {
  std::string file;
  JobOptions job;
  bool analyze = false;
  bool json = false;
  bool dot = false;
};

// Empty unless the job ran.
using RealCounts = std::span<const ActivityStatus>;

std::string Title(const ExplainedActivity& activity) {
  std::string title =
      activity.text.starts_with(activity.step + " ") ? activity.text : activity.step + " " + activity.text;
  if (title.size() <= kMaxDescriptionBytes) return title;
  title.resize(title.find_last_of(" /", kMaxDescriptionBytes));
  return title + " ...";
}

// Activities are numbered from 1 for people.
std::string Numbers(std::span<const uint32_t> ids, std::string_view separator) {
  std::vector<std::string> numbers;
  for (const uint32_t id : ids) numbers.push_back(std::to_string(id + 1));
  return Join(numbers, separator);
}

std::string Rounded(double number) { return WithCommas(std::llround(std::min(number, 9e18))); }

std::string Cost(double nanoseconds) {
  return nanoseconds < 1e8 ? Format("{:.{}f}", nanoseconds / 1e6, nanoseconds < 1e5 ? 4 : 2)
                           : Rounded(nanoseconds / 1e6);
}

std::string ActivityTable(const std::vector<ExplainedActivity>& activities, RealCounts real) {
  Table table{.heading = {{"#", "from", "dataset", "activity", "rows", "cost"}},
              .right_aligned = {true, true, false, false, true, true, true, true}};
  if (!real.empty()) table.heading[0].insert(table.heading[0].end(), {"real rows", "real ms"});
  for (const ExplainedActivity& activity : activities) {
    const size_t id = table.rows.size();
    auto& row = table.rows.emplace_back();
    row = {std::to_string(id + 1), Numbers(activity.inputs, ","), activity.dataset,
           Title(activity),        Rounded(activity.rows),        Cost(activity.cost)};
    if (id < real.size()) {
      row.insert(row.end(),
                 {WithCommas(real[id].counts.rows_out), Cost(static_cast<double>(real[id].counts.nanoseconds))});
    }
  }
  return table.ToString();
}

std::string AsText(const Explanation& plan, RealCounts real) {
  std::string text = Format("As written: cost {} (estimated milliseconds of one core)\n{}", Cost(plan.cost_as_written),
                            ActivityTable(plan.as_written, {}));
  text += Format("\nTransitions: {}, from {} visited in {:.1f} ms{}\n", plan.transitions.size(),
                 CountOf(plan.states_visited, "state"), plan.search_seconds * 1000,
                 plan.within_budget ? "" : "; the budget ran out, so the heuristic search was run as well");
  for (const ExplainedTransition& transition : plan.transitions) {
    text += Format("  {}  {}\n", transition.kind, transition.text);
  }
  text += Format("\nAs optimised: cost {}\n{}\nGroups\n", Cost(plan.cost), ActivityTable(plan.optimized, real));
  for (const auto& group : plan.groups) text += Format("  {}\n", Numbers(group, " > "));
  text += "\nStages\n";
  for (size_t i = 0; i < plan.stages.size(); ++i) {
    const ExplainedStage& stage = plan.stages[i];
    text += Format("  {}. {}; runs {}; {}\n", i + 1, stage.input, Numbers(stage.activities, ", "), Join(stage.outputs));
    for (const std::string& note : stage.notes) text += Format("       {}\n", note);
  }
  return text;
}

std::string DotString(std::string_view text) {
  std::string quoted = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') quoted += '\\';
    quoted += byte == '\n' ? "\\n" : byte == '&' ? "&amp;" : std::string(1, byte);
  }
  return quoted + '"';
}

std::string DotGraph(std::string_view name, std::string_view title, const std::vector<ExplainedActivity>& activities,
                     RealCounts real) {
  std::string text = Format("  subgraph cluster_{} {{\n    label = {};\n", name, DotString(title));
  for (size_t id = 0; id < activities.size(); ++id) {
    text +=
        Format("    {}{} [label = {}];\n", name, id, DotString(activities[id].dataset + "\n" + Title(activities[id])));
    for (const uint32_t input : activities[id].inputs) {
      const std::string rows =
          input < real.size() ? WithCommas(real[input].counts.rows_out) : "~" + Rounded(activities[input].rows);
      text += Format("    {0}{1} -> {0}{2} [label = {3}];\n", name, input, id, DotString(" " + rows));
    }
  }
  return text + "  }\n";
}

std::string AsDot(const Explanation& plan, RealCounts real) {
  return Format("digraph plan {{\n  node [shape = box, style = rounded];\n{}{}}}",
                DotGraph("written", "as written: cost " + Cost(plan.cost_as_written), plan.as_written, {}),
                DotGraph("optimised", "as optimised: cost " + Cost(plan.cost), plan.optimized, real));
}

int Explain(const Arguments& arguments) {
  if (arguments.json && arguments.dot) Throw(ErrorKind::kUsage, "choose one of --json and --dot");
  Submission submission = arguments.job.SubmissionOfFile(arguments.file);
  submission.purpose = arguments.analyze ? Purpose::kAnalyze : Purpose::kPlan;
  const JobStatus status = arguments.job.RunOrThrow(submission);
  const Explanation plan = DecodeExplanation(status.explanation);
  const RealCounts real = arguments.analyze ? RealCounts(status.activities) : RealCounts();
  if (arguments.json) {
    std::vector<ActivityCounts> counts;
    for (const ActivityStatus& activity : real) counts.push_back(activity.counts);
    JsonWriter json;
    WriteExplanation(plan, counts, json);
    PrintResult(json.Take());
  } else {
    PrintResult(arguments.dot ? AsDot(plan, real) : AsText(plan, real));
  }
  return kExitDone;
}

}  // namespace

void AddExplainCommand(const Command& program) {
  const Command command = program.Subcommand("explain", "Shows the plan, as written and as optimised");
  auto& arguments = command.Keep<Arguments>();
  command.Argument("FILE", arguments.file, "The workflow");
  arguments.job.Declare(command);
  command.Flag("--analyze", arguments.analyze, "Runs it without publishing, and adds real rows and times");
  command.Flag("--json", arguments.json, "Prints one JSON object");
  command.Flag("--dot", arguments.dot, "Prints a Graphviz drawing");
  command.Examples({"sluice explain sales.yaml --analyze", "sluice explain sales.yaml --dot | dot -Tsvg >plan.svg"});
  command.OnRun([&arguments] { return Explain(arguments); });
}

}  // namespace sluice
