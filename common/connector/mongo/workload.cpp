#include "common/connector/mongo/workload.h"

#include <algorithm>
#include <set>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/mongo/source.h"

namespace sluice::mongo {
namespace {

constexpr int64_t kSampleDocuments = 4000;
constexpr size_t kQueriesPerField = 10;

void AddOnce(std::vector<std::string>& names, const std::string& name) {
  if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
}

Collection CollectionOf(const ShardKeyQuestion& question, const std::vector<SourceState>& scans) {
  if (question.url.empty()) {
    std::vector<std::string> names;
    for (const SourceState& scan : scans) AddOnce(names, scan.collection.place.Describe());
    if (names.size() == 1) return scans[0].collection;
    Throw(ErrorKind::kUsage, "the workflows read {} collections; name one, as mongodb://host/database#collection",
          names.size());
  }
  const Option options{.kind = Option::Kind::kMap,
                       .items = {{.key = "connection"}, {.text = question.collection, .key = "table"}}};
  const Place place = Place::Bind(options, question.url);
  Client client(place);
  return FindCollection(client, options, place);
}

SampledField FieldOf(const std::vector<Bson>& sample, const std::string& path, const std::string& name) {
  SampledField field{.path = path};
  const auto less = [](const Bson& left, const Bson& right) { return IsLess(left.view(), right.view()); };
  for (const Bson& document : sample) field.values.emplace_back(document[name]);
  std::ranges::sort(field.values, less);
  field.values.erase(
      std::ranges::unique(field.values, [&](const Bson& a, const Bson& b) { return !less(a, b); }).begin(),
      field.values.end());
  for (const Bson& document : sample) {
    field.ranks.push_back(std::ranges::lower_bound(field.values, Bson(document[name]), less) - field.values.begin());
    field.has_array |= document[name].is(Kind::kArray);
  }
  if (field.values.size() == 1 && field.values[0].view().is_null()) {
    Throw(ErrorKind::kUsage, "none of {} sampled documents has a field {}", sample.size(), Quoted(path));
  }
  return field;
}

// Queries that are spread over the field's values, each for a share of the documents or, with 0, for one value.
void AddTypicalQueries(const SampledField& field, double share, Workload& workload) {
  std::vector<size_t> sorted = field.ranks;
  std::ranges::sort(sorted);
  const auto rank_at = [&](double place) {
    return sorted[static_cast<size_t>(place * static_cast<double>(sorted.size() - 1))];
  };
  for (size_t i = 0; i < kQueriesPerField; ++i) {
    const double begin = (1 - share) * (static_cast<double>(i) + 0.5) / kQueriesPerField;
    Demand demand{.equality = share == 0};
    for (const size_t rank : field.ranks)
      demand.matches.push_back(rank >= rank_at(begin) && rank <= rank_at(begin + share));
    workload.queries.push_back({{field.path, std::move(demand)}});
  }
}

Query QueryOfScan(Client& client, const SourceState& scan, const std::vector<Bson>& sample) {
  std::vector<Bson> ids;
  for (const Bson& document : sample) ids.emplace_back(document["_id"]);
  Query query;
  for (const Condition& condition : scan.conditions) {
    if (condition.path.empty()) continue;
    std::set<std::string> matched;
    const Pipeline pipeline = {Document("$match", Test("_id", "$in", Array(ids))), Document("$match", condition.query),
                               Document("$project", Document("_id", 1))};
    for (const Bson& found : client.Fetch(scan.collection.place.collection, pipeline))
      matched.emplace(found["_id"].bytes);
    Demand& demand = query[condition.path];
    demand.matches.resize(ids.size(), true);
    demand.equality |= condition.equality;
    for (size_t i = 0; i < ids.size(); ++i) demand.matches[i] = demand.matches[i] && matched.contains(ids[i].bytes);
  }
  return query;
}

std::vector<Bson> SampleFields(Client& client, Workload& workload) {
  std::vector<std::string> paths = {"_id"};
  for (const std::string& path : workload.queried) AddOnce(paths, path);
  for (const std::string& path : workload.grouped) AddOnce(paths, path);
  Entries wanted;
  for (const std::string& path : paths) wanted.emplace_back(Format("f{}", wanted.size()), "$" + path);
  std::vector<Bson> sample =
      client.Fetch(workload.collection.place.collection,
                   {Document("$sample", Document("size", kSampleDocuments)), Document("$project", Document(wanted)),
                    Document("$sort", Document("_id", 1))});
  if (sample.empty())
    Throw(ErrorKind::kUsage, "{} is empty, so there is nothing to go by", workload.collection.place.Describe());
  workload.documents = sample.size();
  for (size_t i = 0; i < paths.size(); ++i) workload.fields[paths[i]] = FieldOf(sample, paths[i], wanted[i].first);
  return sample;
}

}  // namespace

Workload SampleWorkload(const ShardKeyQuestion& question) {
  std::vector<SourceState> scans;
  for (const ConnectorSpec& spec : question.scans) {
    if (spec.connector == kMongoConnector) scans.push_back(Decode<SourceState>(spec.state));
  }
  Workload workload{.collection = CollectionOf(question, scans)};
  const Place& place = workload.collection.place;
  std::erase_if(scans, [&](const SourceState& scan) { return scan.collection.place.name() != place.name(); });
  for (const SourceState& scan : scans) {
    for (const Condition& condition : scan.conditions) AddOnce(workload.queried, condition.path);
    if (scan.incremental) AddOnce(workload.queried, scan.known.shape.fields[scan.incremental->cursor].name);
    for (const std::string& path : scan.grouped_by) AddOnce(workload.grouped, path);
  }
  for (const std::string& path : question.range_fields) AddOnce(workload.queried, path);
  for (const std::string& path : question.equality_fields) AddOnce(workload.queried, path);
  for (const std::string& path : question.group_fields) AddOnce(workload.grouped, path);
  if (workload.queried.empty() && scans.empty()) {
    Throw(ErrorKind::kUsage, "say how {} is queried, with --workflow, --range or --equal", place.name());
  }

  Client client(place);
  workload.shards = question.shards > 0 ? question.shards : static_cast<int64_t>(client.Shards().size());
  if (workload.shards < 2)
    Throw(ErrorKind::kUsage, "this is no cluster of several shards; give their number with --shards");
  const std::vector<Bson> sample = SampleFields(client, workload);
  for (const SourceState& scan : scans) {
    if (scan.incremental) {
      AddTypicalQueries(workload.fields[scan.known.shape.fields[scan.incremental->cursor].name], question.range_share,
                        workload);
    } else {
      workload.queries.push_back(QueryOfScan(client, scan, sample));
    }
  }
  for (const std::string& path : question.range_fields)
    AddTypicalQueries(workload.fields[path], question.range_share, workload);
  for (const std::string& path : question.equality_fields) AddTypicalQueries(workload.fields[path], 0, workload);
  return workload;
}

}  // namespace sluice::mongo
