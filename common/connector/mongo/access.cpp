#include "common/connector/mongo/access.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace sluice::mongo {
namespace {

constexpr double kRangeBytes = 16 << 20;
constexpr int64_t kSampleDocuments = 1000;
constexpr int64_t kSamplesPerRange = 20;

// Nanoseconds for a small document in the server's cache, on MongoDB 8.3. Only their ratios matter.
constexpr double kScanCost = 300;
constexpr double kFetchCost = 900;
constexpr double kScatteredFetchCost = 4100;
constexpr double kDeliveryCost = 350;

struct Index {
  std::string path;  // Its first field.
  Bson key;
  Bson name;  // Two indexes may have one key.
};

struct Choice {
  Access access;
  double cost = HUGE_VAL;
};

// Those that hold every document, and in the order of its values.
std::vector<Index> PlainIndexes(Client& client, const Collection& collection) {
  std::vector<Index> indexes;
  for (const Bson& entry : client.List({{"listIndexes", collection.place.collection}})) {
    const std::vector<Member> fields = MembersOf(entry["key"]);
    const bool ordered = std::ranges::all_of(fields, [](const Member& field) {
      return field.value.is_number() && field.name.find("$**") == std::string_view::npos;
    });
    const bool whole = entry["partialFilterExpression"].is_null() && entry["sparse"].real() == 0;
    const bool usable = entry["hidden"].real() == 0 && (collection.collated || entry["collation"].is_null());
    if (ordered && whole && usable) indexes.push_back({std::string(fields[0].name), entry["key"], entry["name"]});
  }
  // Of two with the same first field, the narrower is the quicker.
  std::ranges::stable_sort(indexes, {}, [](const Index& index) { return index.key.bytes.size(); });
  return indexes;
}

// Whether the index shows that its field holds no arrays, and only nulls and values from `lowest` up.
bool IsPure(Client& client, const std::string& collection, const Index& index, const Bson& lowest) {
  const Bson others = Document(index.path, Document({{"$not", Document("$gte", lowest)}, {"$ne", {}}}));
  const Entries find = {
      {"find", collection}, {"filter", others}, {"hint", index.name}, {"limit", 1}, {"singleBatch", true}};
  const Bson plan = client.Run({{"explain", Document(find)}, {"verbosity", "queryPlanner"}});
  return ToJson(plan["queryPlanner"]).find("\"isMultiKey\":true") == std::string::npos && client.List(find).empty();
}

// Of sampled documents that a query matches, by ascending `path`: that as "v", and the _id.
std::vector<Bson> Sample(Client& client, const Collection& collection, int64_t size, const std::string& path,
                         const Bson& query) {
  return client.Fetch(
      collection.place.collection,
      {Document("$sample", Document("size", size)), Document("$match", query),
       Document("$project", Document("v", "$" + path)), Document("$sort", Document({{"v", 1}, {"_id", 1}}))},
      {{"batchSize", size + 1}});
}

// Values that divide a sample evenly, from its commonest bracket.
std::vector<Bson> CutsOf(const std::vector<Bson>& sample, int64_t ranges) {
  std::map<int, std::vector<View>> brackets;
  for (const Bson& document : sample) {
    const View value = document["v"];
    if (!value.is_null() && FamilyOf(value) != Family::kOther && !std::isnan(value.real())) {
      brackets[BracketOf(value)].push_back(value);
    }
  }
  if (brackets.empty()) return {};
  const std::vector<View>& values =
      std::ranges::max_element(brackets, {}, [](const auto& entry) { return entry.second.size(); })->second;
  std::vector<Bson> cuts;
  for (int64_t cut = 1; cut < ranges; ++cut) {
    const Bson value = values[values.size() * cut / ranges];
    if (cuts.empty() || cuts.back() != value) cuts.push_back(value);
  }
  return cuts;
}

// Documents are mostly stored in the order of their _id, and of random neighbours half would ascend.
double Scattered(const std::vector<Bson>& sample) {
  if (sample.size() < 2) return 1;
  double falls = 0;
  for (size_t i = 1; i < sample.size(); ++i) falls += IsLess(sample[i]["_id"], sample[i - 1]["_id"]) ? 1 : 0;
  const double share = falls / static_cast<double>(sample.size() - 1);
  return 2 * std::min(share, 1 - share);
}

class Chooser {
 public:
  Chooser(Client& client, const Collection& collection, int slots)
      : client_(client),
        collection_(collection),
        tasks_(std::clamp<int64_t>(slots, 1, collection.place.max_connections)) {}

  void Consider(const Index& index, std::span<const Condition> conditions) {
    std::vector<Condition> served;
    std::ranges::copy_if(conditions, std::back_inserter(served),
                         [&](const Condition& c) { return c.path == index.path; });
    if (served.empty() || std::ranges::count(pure_, index.path) > 0) return;
    if (!IsPure(client_, collection_.place.collection, index, served[0].lowest)) return;
    pure_.push_back(index.path);
    const std::vector<Bson> sample = Sample(client_, collection_, kSampleDocuments, index.path, QueryOf(served, pure_));
    const double sampled = std::clamp<double>(collection_.documents, 1, kSampleDocuments);
    const double share = std::min(1.0, static_cast<double>(sample.size()) / sampled);
    share_ = std::min(share_, share);
    const Access access{Way::kIndex, index.name, index.path, CutsOf(sample, RangesFor(share))};
    const double cost = IndexCost(share, Scattered(sample)) / Tasks(access.units());
    if (cost < by_index_.cost) by_index_ = {access, cost};
  }

  Access Choose(bool filtered) {
    const int64_t ranges = RangesFor(1);
    const double scan_cost = ScanCost(share_);
    const double ranges_cost = (scan_cost + kFetchCost) / Tasks(ranges);
    Way way = collection_.way;
    if (way == Way::kAuto) {
      // A small collection is quick either way, and so is read in a repeatable order.
      const bool in_ranges = (ranges == 1 && !filtered) || collection_.ranges > 0 || ranges_cost < scan_cost;
      way = in_ranges ? Way::kRanges : Way::kScan;
      if (by_index_.cost < (in_ranges ? ranges_cost : scan_cost)) way = Way::kIndex;
    }
    if (way == Way::kIndex && by_index_.cost == HUGE_VAL) {
      Throw(ErrorKind::kUsage, "{} has no index that serves the filter, as 'access: index' needs",
            collection_.place.Describe());
    }
    Access access = way == Way::kIndex ? by_index_.access : Access{Way::kScan, Document("$natural", 1)};
    if (way == Way::kRanges) access = InRanges(ranges);
    access.pure = pure_;
    if (!pure_.empty()) access.reason = Format("about {:.1f}% of the documents match", 100 * share_);
    return access;
  }

 private:
  int64_t RangesFor(double share) const {
    if (collection_.ranges > 0) return collection_.ranges;
    const auto ranges = static_cast<int64_t>(std::ceil(collection_.bytes * share / kRangeBytes));
    // Whole rounds of tasks end together.
    return std::clamp<int64_t>(ranges > 1 ? (ranges + tasks_ - 1) / tasks_ * tasks_ : 1, 1, kMaxRanges);
  }
  double Tasks(int64_t units) const { return static_cast<double>(std::min(units, tasks_)); }

  Access InRanges(int64_t ranges) {
    Access access{Way::kRanges, Document("_id", 1), "_id"};
    if (ranges == 1) return access;
    access.cuts = CutsOf(Sample(client_, collection_, ranges * kSamplesPerRange, "_id", Document({})), ranges);
    return access;
  }

  Client& client_;
  const Collection& collection_;
  int64_t tasks_;
  std::vector<std::string> pure_;
  double share_ = 1;
  Choice by_index_;
};

}  // namespace

std::optional<Bson> Access::QueryOfUnit(int64_t unit) const {
  if (cuts.empty()) return std::nullopt;
  if (unit == 0) return TestNot(path, "$gte", cuts[0]);
  if (unit + 1 == units()) return Test(path, "$gte", cuts.back());
  return Document(path, Document({{"$gte", cuts[unit - 1]}, {"$lt", cuts[unit]}}));
}

Access ChooseAccess(Client& client, const Collection& collection, std::span<const Condition> conditions, int slots) {
  if (collection.is_view) return {};
  Chooser chooser(client, collection, slots);
  if (!conditions.empty()) {
    for (const Index& index : PlainIndexes(client, collection)) chooser.Consider(index, conditions);
  }
  return chooser.Choose(!conditions.empty());
}

double ScanCost(double share) { return kScanCost + share * kDeliveryCost; }

double IndexCost(double share, double scattered) {
  return share * (std::lerp(kFetchCost, kScatteredFetchCost, scattered) + kDeliveryCost);
}

}  // namespace sluice::mongo
