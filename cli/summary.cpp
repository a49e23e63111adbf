#include "cli/summary.h"

#include "cli/command.h"
#include "cli/table.h"
#include "common/text/json_writer.h"
#include "common/wire/status_json.h"

namespace sluice {

std::string SummaryText(const JobStatus& status) {
  if (status.usage_mistake) return status.message;
  std::string text;
  for (const std::string& note : status.notes) text += Format("note: {}\n", note);
  if (status.state == JobState::kFailed) return text + Format("{}\nJob {} failed.", status.message, status.id);
  if (status.state == JobState::kCancelled)
    return text + Format("Job {} was cancelled; nothing was published.", status.id);

  Table table{.right_aligned = {false, true}};
  table.rows.push_back({"  rows read", WithCommas(status.rows_read)});
  for (const auto& [dataset, rows] : status.targets)
    table.rows.push_back({"  written from " + dataset, WithCommas(rows)});
  table.rows.push_back({"  rejected", WithCommas(status.rejected)});
  for (const auto& [name, count] : status.counters) {
    if (count != 0) table.rows.push_back({"  " + name, WithCommas(count)});
  }
  text += IsFinal(status.state)
              ? Format("Job {} succeeded in {:.2f} s.\n", status.id, status.seconds)
              : Format("Job {} is {}: {:.0f}% after {:.1f} s. {}\n", status.id, StateName(status.state),
                       status.progress * 100, status.seconds, status.message);
  return text + table.ToString();
}

std::string SummaryJson(const JobStatus& status) {
  JsonWriter json;
  json.Object([&] { WriteSummaryMembers(status, json); });
  return json.Take();
}

int ExitStatusOf(const JobStatus& status) {
  if (status.state == JobState::kSucceeded) return kExitDone;
  return status.usage_mistake ? kExitMistake : kExitFailed;
}

int ReportOutcome(const JobStatus& status, bool json) {
  PrintMessage(SummaryText(status));
  if (json) PrintResult(SummaryJson(status));
  return ExitStatusOf(status);
}

}  // namespace sluice
