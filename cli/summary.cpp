#include "cli/summary.h"

#include "cli/command.h"
#include "cli/table.h"
#include "common/text/json_writer.h"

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

void WriteSummaryMembers(const JobStatus& status, JsonWriter& json) {
  json.Member("job", status.id);
  json.Member("workflow", status.workflow);
  json.Member("status", StateName(status.state));
  if (!status.message.empty()) json.Member("message", status.message);
  json.Member("seconds", status.seconds);
  json.Member("progress", status.progress);
  json.Member("rows_read", status.rows_read);
  json.Member("targets", status.targets);
  json.Member("rejected", status.rejected);
  json.Member("counters", status.counters);
  json.Member("splits", status.splits);
  json.Member("retries", status.retries);
  json.Member("cache_hits", status.cache_hits);
  json.Member("spilled_bytes", status.spilled_bytes);
  json.Member("shuffled_bytes", status.shuffled_bytes);
  json.Member("notes", status.notes);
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
