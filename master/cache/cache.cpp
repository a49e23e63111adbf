#include "master/cache/cache.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <set>

#include "common/base/codec.h"
#include "common/io/file_store.h"
#include "common/wire/requests.h"
#include "master/cache/rewrite.h"
#include "master/scheduler/journal.h"

namespace sluice::cache {
namespace {

const std::string kPrefix = "cache/1/";
const std::string kUsedKey = kPrefix + "used";  // Unlike a scan, asking for it need not wait for a new store to open.
const std::string kTracePrefix = kPrefix + "trace/";
const std::string kEntryPrefix = kPrefix + "entry/";

constexpr size_t kMostTraces = 200;
constexpr size_t kNameBytes = 6;
constexpr double kFactorAfterFailure = 4;
constexpr auto kDurability = Store::Durability::kSurvivesKill;

std::string KeyOf(const Trace& trace) { return kTracePrefix + absl::BytesToHexString(trace.shape); }
std::string KeyOf(const Entry& entry) { return kEntryPrefix + entry.name; }

template <typename Stored>
std::vector<Stored> ReadAll(Store& store, const std::string& prefix) {
  std::vector<Stored> all;
  if (!store.Get(kUsedKey)) return all;
  for (const Record& record : store.Scan(prefix)) all.push_back(Decode<Stored>(record.value));
  return all;
}

struct PlannedFill {
  uint32_t spot = 0;
  double bytes = 0;
  Entry entry;  // Without parts and tallies.

  static auto Fields(auto& self) { return std::tie(self.spot, self.bytes, self.entry); }
};

// Plan::cache_notes.
struct Notes {
  Trace trace;
  std::vector<std::string> dropped;  // Keys in the store.
  std::vector<std::string> hits;     // Likewise.
  std::vector<PlannedFill> fills;
  std::map<Digest, ScanTally> tallies;  // Of the hits.

  static auto Fields(auto& self) { return std::tie(self.trace, self.dropped, self.hits, self.fills, self.tallies); }
};

bool IsOutdated(const Versions& then, const Versions& now) {
  return std::ranges::any_of(then, [&](const auto& source) {
    const auto found = now.find(source.first);
    return found != now.end() && found->second != source.second;
  });
}

template <typename Stored, typename Predicate>
void DropIf(std::vector<Stored>& all, std::vector<std::string>& dropped, Predicate drops) {
  std::erase_if(all, [&](const Stored& stored) {
    if (!drops(stored)) return false;
    dropped.push_back(KeyOf(stored));
    return true;
  });
}

// A plan that is new starts from what others have measured of the same rows.
void BorrowMeasurements(const std::vector<Trace>& others, Trace& trace) {
  std::map<Digest, const Spot*> known;
  for (const Trace& other : others) {
    for (const Spot& spot : other.spots) {
      if (spot.is_measured && !spot.has_bad_rows && !spot.key.empty()) known[spot.key] = &spot;
    }
  }
  for (Spot& spot : trace.spots) {
    const auto found = known.find(spot.key);
    if (found == known.end()) continue;
    spot.rows = found->second->rows;
    spot.nanoseconds = found->second->nanoseconds;
  }
}

// Moves the plan's own trace to the end, with one more run.
void CountRun(Trace own, int64_t now_microseconds, std::vector<Trace>& traces, std::vector<std::string>& dropped) {
  DropIf(traces, dropped, [&](const Trace& trace) { return IsOutdated(trace.versions, own.versions); });
  if (const auto found = std::ranges::find(traces, own.shape, &Trace::shape); found != traces.end()) {
    own = std::move(*found);
    traces.erase(found);
  } else {
    BorrowMeasurements(traces, own);
  }
  ++own.runs;
  own.run_microseconds = now_microseconds;
  // Plans that ran only once go first, so that many of those do not push out one that recurs.
  std::ranges::sort(traces, std::greater(),
                    [](const Trace& trace) { return std::pair(trace.runs > 1, trace.run_microseconds); });
  for (; traces.size() >= kMostTraces; traces.pop_back()) dropped.push_back(KeyOf(traces.back()));
  traces.push_back(std::move(own));
}

bool IsOfUse(const Entry& entry, const Versions& versions, const CompileContext& context) {
  const auto is_held = [&](const CachePart& part) { return context.holders.contains(part.holder); };
  return !IsOutdated(entry.versions, versions) && context.now_microseconds < entry.expiry_microseconds &&
         std::ranges::all_of(entry.parts, is_held) && std::ranges::count(context.lessons.lost_entries, entry.name) == 0;
}

Entry NewEntry(const Fill& fill, const Survey& survey, const Choice& choice, const Plan& plan,
               int64_t now_microseconds) {
  const Site& site = survey.sites[fill.spot];
  const ActivityLabel& label = plan.activities[site.activity];
  Entry entry{
      .key = survey.trace.spots[fill.spot].key, .dataset = label.dataset, .step = label.step + " " + label.text};
  for (const auto& column : fill.columns) entry.columns.push_back(column.first);
  entry.name = absl::BytesToHexString(DigestOf(entry.key + Encode(entry.columns)).substr(0, kNameBytes));
  entry.used_microseconds = now_microseconds;
  if (site.operation < 0)
    entry.position_base = plan.sources[plan.stages[site.stage].SourceScan()->source].position_base;
  int64_t& expiry = entry.expiry_microseconds;
  for (const uint32_t spot : survey.trace.Lineage(fill.spot)) {
    const Site& behind = survey.sites[spot];
    entry.versions.insert(behind.versions.begin(), behind.versions.end());
    if (behind.max_age_microseconds > 0) expiry = std::min(expiry, now_microseconds + behind.max_age_microseconds);
    if (choice.hits[spot] != nullptr) expiry = std::min(expiry, choice.hits[spot]->expiry_microseconds);
  }
  return entry;
}

void NoteHits(const Choice& choice, Notes& notes, Plan& plan) {
  for (const Entry* hit : choice.hits) {
    if (hit == nullptr) continue;
    notes.hits.push_back(KeyOf(*hit));
    notes.tallies.insert(hit->tallies.begin(), hit->tallies.end());
  }
  const std::vector<bool> needed = notes.trace.Needed({choice.hits.begin(), choice.hits.end()});
  for (size_t index = 0; index < needed.size(); ++index) {
    const Spot& spot = notes.trace.spots[index];
    if (!spot.is_source || (needed[index] && choice.hits[index] == nullptr)) continue;
    const ScanTally& tally = notes.tallies[spot.key];
    plan.spared.Add(tally.rows_read, tally.counters);
  }
}

ScanTally TallyOf(StageId stage, std::span<const AttemptResult> results) {
  ScanTally tally;
  for (const AttemptResult& result : results) {
    if (result.stage == stage) tally.Add(result.rows_read, result.counters);
  }
  tally.counters.erase(kShuffleDiskCounter);
  return tally;
}

StageId StageThatFills(const Plan& plan, uint32_t fill) {
  const auto keeps = [&](const Operation& operation) {
    const auto* keep = std::get_if<KeepOp>(&operation.op);
    return keep != nullptr && keep->fill == fill;
  };
  const auto found = std::ranges::find_if(
      plan.stages, [&](const Stage& stage) { return std::ranges::any_of(stage.operations, keeps); });
  return static_cast<StageId>(found - plan.stages.begin());
}

// Nothing unless every attempt has kept its rows, and none of them was bad. The spot learns their real size.
std::optional<Entry> FinishFill(uint32_t number, const Plan& plan, std::span<const AttemptResult> results,
                                Notes& notes) {
  auto& [index, bytes, entry] = notes.fills[number];
  Spot& spot = notes.trace.spots[index];
  const StageId stage = StageThatFills(plan, number);
  for (const AttemptResult& result : results) {
    if (result.stage != stage) continue;
    const auto part = result.kept.find(number);
    if (part == result.kept.end()) {
      spot.size_factor *= kFactorAfterFailure;
      return std::nullopt;
    }
    if (part->second.rows > 0) entry.parts.push_back(part->second);
  }
  if (spot.has_bad_rows) return std::nullopt;
  if (bytes > 0) spot.size_factor *= std::max(1.0, static_cast<double>(entry.bytes())) / bytes;
  for (const uint32_t behind : notes.trace.Lineage(index)) {
    const Spot& source = notes.trace.spots[behind];
    if (source.is_source)
      entry.tallies[source.key] = spot.is_source ? TallyOf(stage, results) : notes.tallies[source.key];
  }
  return entry;
}

}  // namespace

void Cache::Apply(const Workflow& optimized, CacheMode mode, const CompileContext& context, Plan& plan) {
  const Survey survey = SurveyPlan(optimized, plan);
  if (std::ranges::all_of(survey.trace.spots, &Digest::empty, &Spot::key)) return;
  Notes notes;
  auto traces = ReadAll<Trace>(store_, kTracePrefix);
  CountRun(survey.trace, context.now_microseconds, traces, notes.dropped);
  notes.trace = traces.back();
  // Workers may be on their way, as after a restart.
  if (!context.holders.empty()) {
    auto entries = ReadAll<Entry>(store_, kEntryPrefix);
    DropIf(entries, notes.dropped, [&](const Entry& entry) { return !IsOfUse(entry, survey.trace.versions, context); });
    Choice choice = Choose({traces, entries, context.holders, static_cast<double>(context.cache_bytes),
                            context.now_microseconds, mode == CacheMode::kByRecency});
    for (const Entry* entry : choice.evicted) notes.dropped.push_back(KeyOf(*entry));
    for (const Fill& fill : choice.fills) {
      notes.fills.push_back({fill.spot, fill.bytes, NewEntry(fill, survey, choice, plan, context.now_microseconds)});
    }
    NoteHits(choice, notes, plan);
    Rewrite(survey, choice, plan);
  }
  plan.cache_notes = Encode(notes);
}

void Cache::MakeRoom(const Plan& plan, const JobId& job) {
  if (plan.cache_notes.empty()) return;
  std::vector<Record> records;
  for (std::string& key : Decode<Notes>(plan.cache_notes).dropped) {
    records.push_back({std::move(key), "", Record::Change::kErase});
  }
  if (records.empty()) return;
  const std::scoped_lock lock(mutex_);
  store_.Write(records, kDurability);
  has_changed_ = true;
  Sweep(job);
}

void Cache::Learn(const Plan& plan, std::span<const AttemptResult> results) {
  if (plan.cache_notes.empty()) return;
  auto notes = Decode<Notes>(plan.cache_notes);
  Measure(plan, results, notes.trace);
  for (StageId stage = 0; stage < plan.stages.size() && !notes.fills.empty(); ++stage) {
    const int32_t spot = plan.stages[stage].spot;
    if (spot >= 0) notes.tallies[notes.trace.spots[spot].key] = TallyOf(stage, results);
  }
  std::vector<Record> records;
  for (uint32_t number = 0; number < notes.fills.size(); ++number) {
    if (const auto entry = FinishFill(number, plan, results, notes)) records.push_back({KeyOf(*entry), Encode(*entry)});
  }
  const std::scoped_lock lock(mutex_);
  has_changed_ |= !records.empty();
  for (const std::string& key : notes.hits) {
    const std::optional<std::string> stored = store_.Get(key);
    if (!stored) continue;
    auto entry = Decode<Entry>(*stored);
    ++entry.hits;
    entry.used_microseconds = notes.trace.run_microseconds;
    records.push_back({key, Encode(entry)});
  }
  records.push_back({KeyOf(notes.trace), Encode(notes.trace)});
  records.push_back({kUsedKey, ""});
  store_.Write(records, kDurability);
}

void Cache::Tidy(const Plan& plan, const JobId& job) {
  if (plan.cache_notes.empty() || Decode<Notes>(plan.cache_notes).fills.empty()) return;
  const std::scoped_lock lock(mutex_);
  Sweep(job);
}

std::vector<CacheEntryStatus> Cache::List(int64_t now_microseconds) {
  const auto entries = ReadAll<Entry>(store_, kEntryPrefix);
  const std::vector<Worth> worths = WorthOf(entries, ReadAll<Trace>(store_, kTracePrefix), now_microseconds);
  std::vector<CacheEntryStatus> list;
  for (const Entry& entry : entries) {
    const Worth& worth = worths[list.size()];
    list.push_back({entry.name, entry.dataset, entry.step, entry.rows(), std::ssize(entry.columns), entry.bytes(),
                    worth.uses, entry.hits, worth.gain / 1e9, entry.used_microseconds});
  }
  std::ranges::stable_sort(list, std::greater(), &CacheEntryStatus::gain_seconds);
  return list;
}

int64_t Cache::Clear() {
  const std::scoped_lock lock(mutex_);
  const int64_t count = std::ssize(store_.Scan(kEntryPrefix));
  const Record erasure{kPrefix, "", Record::Change::kErasePrefix};
  store_.Write({&erasure, 1});
  has_changed_ = true;
  Sweep({});
  return count;
}

std::optional<std::map<uint64_t, std::vector<std::string>>> Cache::TakeChangedFiles() {
  if (!folder_.empty()) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_changed_, false)) return std::nullopt;
  std::map<uint64_t, std::vector<std::string>> files;
  for (const auto& entry : ReadAll<Entry>(store_, kEntryPrefix)) {
    for (const CachePart& part : entry.parts) files[part.holder].push_back(part.file);
  }
  return files;
}

void Cache::Sweep(const JobId& job) {
  if (folder_.empty()) return;
  // In this order, a file's job is either found running or has registered it.
  const std::vector<FolderItem> files = LocalStore()->List(folder_);
  std::set<std::string> kept;
  for (const Record& record : store_.Scan(scheduler::kJournalPrefix)) {
    kept.insert(record.key.substr(std::string_view(scheduler::kJournalPrefix).size(), kJobIdLength));
  }
  kept.erase(job);
  for (const auto& entry : ReadAll<Entry>(store_, kEntryPrefix)) {
    for (const CachePart& part : entry.parts) kept.insert(part.file);
  }
  for (const FolderItem& file : files) {
    if (kept.contains(file.name) || kept.contains(file.name.substr(0, kJobIdLength))) continue;
    LocalStore()->RemoveFile(JoinPath(folder_, file.name));
  }
}

}  // namespace sluice::cache
