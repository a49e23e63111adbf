#include "common/wire/status_json.h"

#include "common/plan/explanation.h"
#include "common/text/format_scalar.h"
#include "common/text/json_writer.h"

namespace sluice {
namespace {

void WriteJob(const JobStatus& status, JsonWriter& json) {
  WriteSummaryMembers(status, json);
  json.Member("owner", status.owner);
  json.Member("submitted", TimeText(status.submitted_microseconds) + "Z");
}

void WriteSpan(const AttemptSpan& span, JsonWriter& json) {
  json.Object([&] {
    json.Member("attempt", span.attempt);
    json.Member("stage", span.stage);
    json.Member("worker", span.worker);
    json.Member("begin", span.range.begin);
    json.Member("end", span.range.end);
    json.Member("start_seconds", span.start_seconds);
    json.Member("end_seconds", span.end_seconds);
    json.Member("origin", OriginName(span.origin));
    json.Member("outcome", OutcomeName(span.outcome));
  });
}

void WriteWorker(const WorkerStatus& worker, JsonWriter& json) {
  json.Object([&] {
    json.Member("name", worker.name);
    json.Member("state", StateName(worker.state));
    json.Member("address", worker.address);
    json.Member("threads", worker.threads);
    json.Member("running", worker.running);
    json.Member("memory_bytes", worker.memory_bytes);
    json.Member("speed", worker.speed);
    json.Member("transfer_bytes_per_second", worker.transfer_bytes_per_second);
    json.Member("busy_seconds", worker.busy_seconds);
    json.Member("seconds_connected", worker.seconds_connected);
  });
}

}  // namespace

std::string TimeText(int64_t microseconds) {
  char text[kMaxScalarBytes];
  return {text, WriteTimestamp(microseconds - microseconds % 1'000'000, text)};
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

std::string JobJson(const JobStatus& status) {
  JsonWriter json;
  json.Object([&] {
    WriteJob(status, json);
    json.Key("timeline").Array(status.timeline, [&](const AttemptSpan& span) { WriteSpan(span, json); });
    if (status.explanation.empty()) return;
    std::vector<ActivityCounts> counts;
    counts.reserve(status.activities.size());
    for (const ActivityStatus& activity : status.activities) counts.push_back(activity.counts);
    WriteExplanation(DecodeExplanation(status.explanation), counts, json.Key("plan"));
  });
  return json.Take();
}

std::string JobsJson(const std::vector<JobStatus>& jobs) {
  JsonWriter json;
  json.Array(jobs, [&](const JobStatus& job) { json.Object([&] { WriteJob(job, json); }); });
  return json.Take();
}

std::string CacheJson(const std::vector<CacheEntryStatus>& entries) {
  JsonWriter json;
  json.Array(entries, [&](const CacheEntryStatus& entry) {
    json.Object([&] {
      json.Member("entry", entry.name);
      json.Member("dataset", entry.dataset);
      json.Member("step", entry.step);
      json.Member("rows", entry.rows);
      json.Member("columns", entry.columns);
      json.Member("bytes", entry.bytes);
      json.Member("uses", entry.uses);
      json.Member("hits", entry.hits);
      json.Member("gain_seconds", entry.gain_seconds);
      json.Member("used", TimeText(entry.used_microseconds) + "Z");
    });
  });
  return json.Take();
}

std::string WorkersJson(const std::vector<WorkerStatus>& workers) {
  JsonWriter json;
  json.Array(workers, [&](const WorkerStatus& worker) { WriteWorker(worker, json); });
  return json.Take();
}

}  // namespace sluice
