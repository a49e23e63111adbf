#include "common/connector/mongo/advice.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/descriptor.h"
#include "common/base/strings.h"
#include "common/connector/mongo/workload.h"

namespace sluice::mongo {
namespace {

// Each shard gets this many stretches of a zoned key, in turn with the others.
constexpr size_t kZoneRangesPerShard = 16;
// Of an even part, on the fullest shard.
constexpr double kMaxImbalance = 1.3;
constexpr double kMinGrowingShare = 0.9;
// Of a scan of the collection, for asking one more shard.
constexpr double kShardWork = 0.0005;
// Judged, not measured: a key that does not order the queried field lets moving chunks scatter its neighbours.
constexpr double kUnorderedWork = 1.1;

enum class KeyKind : uint8_t { kRange, kHashed, kZoned, kCompound };
constexpr const char* kKindNames[] = {"range", "hashed", "zoned", "compound"};

struct Key {
  KeyKind kind = KeyKind::kRange;
  std::vector<const SampledField*> fields;
};

// As mongosh reads it.
std::string ShellValue(const Bson& value) {
  const std::string json = ToJson(value.view());
  return json.starts_with('{') ? Format("EJSON.deserialize({})", json) : json;
}

// The sample under one key.
class Spread {
 public:
  Spread(const Workload& workload, Key key)
      : workload_(workload), key_(std::move(key)), shards_(workload.shards), shard_of_(workload.documents) {
    key_.kind == KeyKind::kHashed ? Hash() : Cut(shards_ * (key_.kind == KeyKind::kZoned ? kZoneRangesPerShard : 1));
  }

  ShardKeyCandidate Judge() const {
    ShardKeyCandidate candidate{.key = ToJson(Pattern().view()), .kind = kKindNames[static_cast<size_t>(key_.kind)]};
    const std::vector<double> sizes = Shares(std::vector<bool>(workload_.documents, true));
    candidate.largest_share = std::ranges::max(sizes);
    for (const Query& query : workload_.queries) Play(query, sizes, candidate);
    candidate.work /= static_cast<double>(workload_.queries.size());
    candidate.shards_touched /= static_cast<double>(workload_.queries.size());
    if (!IsBalanced(candidate, workload_))
      candidate.warnings.emplace_back("its values are too few or too uneven to balance");
    if (key_.kind != KeyKind::kHashed && OnlyGrows()) {
      candidate.warnings.emplace_back(key_.kind == KeyKind::kZoned
                                          ? "it only grows, so new documents go to one shard, and need new zone ranges"
                                          : "it only grows, so all new documents go to one shard");
    }
    candidate.commands = Commands();
    return candidate;
  }

  static bool IsBalanced(const ShardKeyCandidate& candidate, const Workload& workload) {
    return candidate.largest_share * static_cast<double>(workload.shards) <= kMaxImbalance;
  }

 private:
  const SampledField& leading() const { return *key_.fields[0]; }
  std::pair<size_t, size_t> KeyOf(size_t document) const {
    return {leading().ranks[document], key_.fields.back()->ranks[document]};
  }

  void Hash() {
    for (size_t i = 0; i < shard_of_.size(); ++i)
      shard_of_[i] = Checksum(leading().values[leading().ranks[i]].bytes) % shards_;
  }

  // Into even stretches, except that documents with one key cannot be parted.
  void Cut(size_t stretches) {
    std::vector<size_t> order(shard_of_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t document) { return KeyOf(document); });
    for (size_t i = 0; i < order.size(); ++i) {
      const bool is_due = i * stretches / order.size() > cuts_.size();
      if (is_due && KeyOf(order[i]) != KeyOf(order[i - 1])) cuts_.push_back(order[i]);
      shard_of_[order[i]] = cuts_.size() % shards_;
    }
  }

  std::vector<double> Shares(const std::vector<bool>& documents) const {
    std::vector<double> shares(shards_);
    for (size_t i = 0; i < documents.size(); ++i) {
      if (documents[i]) shares[shard_of_[i]] += 1 / static_cast<double>(documents.size());
    }
    return shares;
  }

  // Each shard that is asked takes the better of a scan and an index on the query's narrowest field.
  void Play(const Query& query, const std::vector<double>& sizes, ShardKeyCandidate& candidate) const {
    const auto routing = query.find(leading().path);
    const bool routed = routing != query.end() && (key_.kind != KeyKind::kHashed || routing->second.equality);
    const std::vector<double> asked = routed ? Shares(routing->second.matches) : sizes;
    std::vector<double> work(shards_);
    for (size_t shard = 0; shard < shards_; ++shard) work[shard] = sizes[shard] * ScanCost(1);
    for (const auto& [path, demand] : query) {
      const std::vector<double> wanted = Shares(demand.matches);
      const bool in_key = std::ranges::count(key_.fields, path, &SampledField::path) > 0;
      const double disorder = in_key && (key_.kind != KeyKind::kHashed || demand.equality) ? 1 : kUnorderedWork;
      for (size_t shard = 0; shard < shards_; ++shard) {
        const double scan = sizes[shard] > 0 ? sizes[shard] * ScanCost(wanted[shard] / sizes[shard]) : 0;
        work[shard] = std::min({work[shard], scan, disorder * IndexCost(wanted[shard], 0)});
      }
    }
    const double touched = std::max<double>(1, static_cast<double>(shards_ - std::ranges::count(asked, 0.0)));
    candidate.shards_touched += touched;
    candidate.work += std::ranges::max(work) / ScanCost(1) + touched * kShardWork;
  }

  // The sample is in the order of _id, which for ObjectIds and counters is that of time.
  bool OnlyGrows() const {
    const SampledField& field = leading();
    const View last_id = workload_.fields.at("_id").values.back().view();
    if (!last_id.is(Kind::kObjectId) && !last_id.is_integer() && !last_id.is(Kind::kDate)) {
      return field.values.back().kind == Kind::kDate;
    }
    // Neighbours in time may arrive out of order, so it compares documents that are further apart.
    const size_t apart = field.ranks.size() / kZoneRangesPerShard + 1;
    double rises = 0;
    for (size_t i = apart; i < field.ranks.size(); ++i) rises += field.ranks[i] > field.ranks[i - apart] ? 1 : 0;
    return rises > kMinGrowingShare * static_cast<double>(field.ranks.size() - apart);
  }

  Bson Pattern() const {
    Entries pattern;
    for (const SampledField* field : key_.fields) {
      pattern.emplace_back(field->path, key_.kind == KeyKind::kHashed ? Bson("hashed") : Bson(1));
    }
    return Document(pattern);
  }

  std::vector<std::string> Commands() const {
    const Place& place = workload_.collection.place;
    const std::string name = ShellValue(place.name());
    const std::string pattern = ToJson(Pattern().view());
    const auto index = [&](const std::string& key) {
      return Format("db.getSiblingDB({}).getCollection({}).createIndex({})", ShellValue(place.database),
                    ShellValue(place.collection), key);
    };
    std::vector<std::string> commands = {index(pattern)};
    for (const std::string& path : workload_.queried) {
      const bool served = path == leading().path && key_.kind != KeyKind::kHashed;
      if (!served && path != "_id") commands.push_back(index(ToJson(Document(path, 1).view())));
    }
    if (key_.kind == KeyKind::kZoned) AddZoneCommands(name, commands);
    commands.push_back(Format("sh.shardCollection({}, {})", name, pattern));
    return commands;
  }

  void AddZoneCommands(const std::string& name, std::vector<std::string>& commands) const {
    commands.emplace_back(
        R"(db.adminCommand({listShards: 1}).shards.forEach((shard, i) => sh.addShardToZone(shard._id, "zone" + i)))");
    std::vector<std::string> bounds = {"MinKey()"};
    for (const size_t document : cuts_) bounds.push_back(ShellValue(leading().values[leading().ranks[document]]));
    bounds.emplace_back("MaxKey()");
    for (size_t i = 0; i + 1 < bounds.size(); ++i) {
      commands.push_back(Format("sh.updateZoneKeyRange({0}, {{{1}: {2}}}, {{{1}: {3}}}, \"zone{4}\")", name,
                                ShellValue(leading().path), bounds[i], bounds[i + 1], i % shards_));
    }
  }

  const Workload& workload_;
  Key key_;
  size_t shards_;
  std::vector<size_t> shard_of_;  // By document.
  std::vector<size_t> cuts_;      // The first document of each stretch but the first.
};

std::vector<Key> CandidateKeys(const Workload& workload) {
  std::vector<Key> keys;
  for (const auto& [path, field] : workload.fields) {
    if (field.has_array) continue;
    const bool queried = std::ranges::count(workload.queried, path) > 0;
    if (queried || path == "_id") {
      for (const KeyKind kind : {KeyKind::kRange, KeyKind::kHashed, KeyKind::kZoned}) keys.push_back({kind, {&field}});
    }
    // A coarse field spreads the documents, and a finer one after it lets every chunk be split.
    for (const auto& [finer_path, finer] : workload.fields) {
      const bool serves = std::ranges::count(workload.queried, finer_path) > 0 || (queried && finer_path == "_id");
      const bool is_finer = finer.values.size() > 2 * field.values.size();
      if (serves && is_finer && !finer.has_array) keys.push_back({KeyKind::kCompound, {&field, &finer}});
    }
  }
  return keys;
}

}  // namespace

ShardKeyAdvice AdviseShardKey(const ShardKeyQuestion& question) {
  const Workload workload = SampleWorkload(question);
  ShardKeyAdvice advice{workload.collection.place.name(), workload.shards, static_cast<int64_t>(workload.documents)};
  for (const Key& key : CandidateKeys(workload)) advice.candidates.push_back(Spread(workload, key).Judge());
  // A sample cannot tell work apart more finely than this, so a warning weighs as much.
  constexpr double kWarningWork = 1.1;
  std::ranges::stable_sort(advice.candidates, {}, [&](const ShardKeyCandidate& candidate) {
    return std::pair(!Spread::IsBalanced(candidate, workload),
                     candidate.work * (candidate.warnings.empty() ? 1 : kWarningWork));
  });
  return advice;
}

}  // namespace sluice::mongo
