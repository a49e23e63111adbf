#include "master/scheduler/journal.h"

#include <algorithm>

#include "common/base/codec.h"

namespace sluice::scheduler {
namespace {

std::string KeyOf(const JobId& job, std::string_view part) { return Format("{}{}/{}", kJournalPrefix, job, part); }

std::string ResultKey(const JobId& job, StageId stage, int64_t begin) {
  return KeyOf(job, Format("work/result/{}/{}", stage, begin));
}

void ReadPart(std::string_view part, const std::string& value, SavedJob& job) {
  if (part == "header") {
    job.header = Decode<JobHeader>(value);
  } else if (part == "submission") {
    job.submission = std::make_shared<const Submission>(Decode<Submission>(value));
  } else if (part == "plan") {
    job.plan = value;
  } else if (part.starts_with("work/result/")) {
    job.work.results.push_back(Decode<std::pair<StageId, Accepted>>(value));
  } else if (part.starts_with("work/spread/")) {
    job.work.spreads.insert(Decode<std::pair<StageId, Spread>>(value));
  } else {
    Throw(ErrorKind::kFailed, "the journal holds a record '{}' from a newer version of sluice", part);
  }
}

}  // namespace

Record SubmissionRecord(const JobId& job, const Submission& submission) {
  return {KeyOf(job, "submission"), Encode(submission)};
}

Record HeaderRecord(const JobHeader& header) { return {KeyOf(header.status.id, "header"), Encode(header)}; }

Record PlanRecord(const JobId& job, std::string plan) { return {KeyOf(job, "plan"), std::move(plan)}; }

Record ResultRecord(const JobId& job, StageId stage, const Accepted& entry) {
  return {ResultKey(job, stage, entry.result.covered.begin), Encode(std::pair(stage, entry))};
}

Record ResultErasure(const JobId& job, StageId stage, int64_t begin) {
  return {ResultKey(job, stage, begin), "", Record::Change::kErase};
}

Record SpreadRecord(const JobId& job, StageId stage, const Spread& spread) {
  return {KeyOf(job, Format("work/spread/{}", stage)), Encode(std::pair(stage, spread))};
}

Record WorkErasure(const JobId& job) { return {KeyOf(job, "work/"), "", Record::Change::kErasePrefix}; }

std::vector<Record> EndRecords(JobStatus status) {
  const JobId job = status.id;
  std::vector<Record> records{{KeyOf(job, ""), "", Record::Change::kErasePrefix},
                              {kDetailPrefix + job, EncodeStatus(status)}};
  records.push_back({kHistoryPrefix + job, EncodeStatus(Brief(std::move(status)))});
  return records;
}

std::vector<SavedJob> ReadJournal(std::span<const Record> records) {
  std::map<std::string_view, SavedJob> by_id;
  for (const Record& record : records) {
    const std::string_view path = std::string_view(record.key).substr(std::string_view(kJournalPrefix).size());
    const size_t slash = path.find('/');
    ReadPart(path.substr(slash + 1), record.value, by_id[path.substr(0, slash)]);
  }
  std::multimap<int64_t, SavedJob*> by_age;
  for (auto& [id, job] : by_id) {
    if (job.header.status.id != id) Throw(ErrorKind::kFailed, "the journal of job {} is damaged", id);
    by_age.emplace(job.header.status.submitted_microseconds, &job);
  }
  std::vector<SavedJob> jobs;
  for (const auto& [time, job] : by_age) jobs.push_back(std::move(*job));
  return jobs;
}

JobStatus Brief(JobStatus status) {
  status.activities.clear();
  status.timeline.clear();
  status.assembled.clear();
  status.explanation.clear();
  return status;
}

std::string EncodeStatus(const JobStatus& status) { return Encode(status); }

JobStatus DecodeStatus(std::string_view bytes) { return Decode<JobStatus>(bytes); }

}  // namespace sluice::scheduler
