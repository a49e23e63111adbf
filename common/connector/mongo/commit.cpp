#include "common/connector/mongo/commit.h"

#include <algorithm>
#include <map>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/mongo/conditions.h"

namespace sluice::mongo {
namespace {

constexpr int64_t kSplitSampleDocuments = 2000;

struct Assembly {
  std::vector<int64_t> attempts;
  bool renames = false;

  static auto Fields(auto& self) { return std::tie(self.attempts, self.renames); }
};

using Names = std::vector<std::string>;

Pipeline Then(Pipeline first, const Pipeline& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// An array of the fields' values. `root` is "$" for the document itself.
Bson ValuesOf(const Names& fields, const std::string& root) {
  std::vector<Bson> values;
  for (const std::string& field : fields) values.push_back(Document("$ifNull", Array({root + field, {}})));
  return Array(values);
}

Bson Without(View document, std::initializer_list<std::string_view> names) {
  Entries kept;
  for (const Member& member : MembersOf(document)) {
    if (std::ranges::count(names, member.name) == 0) kept.emplace_back(member.name, member.value);
  }
  return Document(kept);
}

class Committer {
 public:
  Committer(const Destination& destination, const StagingId& staging)
      : destination_(destination),
        client_(destination.place),
        target_(destination.place.collection),
        staging_(destination.Staging(staging)),
        stand_in_(destination.StandIn(staging)) {}

  Assembly Assemble(std::span<const std::string> receipts) {
    CheckReceipts(receipts);
    const std::optional<Bson> entry = client_.Find(target_);
    const std::vector<Bson> indexes = entry ? client_.List({{"listIndexes", target_}}) : std::vector<Bson>();
    options_ = entry ? Bson((*entry)["options"]) : Document({});
    assembly_.renames = !entry || destination_.mode == Mode::kReplace;
    if (upserts() && destination_.latest_by.empty()) {
      RefuseRepeats(destination_.keys, "; say which row wins with 'latest_by', or add a dedupe step");
    }
    if (destination_.has_id() && destination_.keys != Names{"_id"}) RefuseRepeats({"_id"}, "");
    assembly_.renames ? BuildStandIn(indexes) : CheckAgainstTarget(indexes);
    // Its journal is one sequence, so this write makes all before it durable too.
    client_.RunDurably({{"insert", staging_}, {"documents", Array({Document("assembled", true)})}});
    return assembly_;
  }

  void Publish(Assembly assembly) {
    assembly_ = std::move(assembly);
    if (assembly_.renames) {
      if (!client_.Find(stand_in_)) return;
      client_.RunDurably({{"renameCollection", FullName(stand_in_)},
                          {"to", FullName(target_)},
                          {"dropTarget", destination_.mode == Mode::kReplace}},
                         "admin");
      return;
    }
    const std::optional<Bson> entry = client_.Find(target_);
    options_ = entry ? Bson((*entry)["options"]) : Document({});
    if (upserts()) return Merge(WithIdsOfTarget(), target_, "merge");
    try {
      // Plain inserts are several times faster, but meet themselves when this is repeated.
      Merge(Documents(), target_, "fail");
    } catch (const ServerError& error) {
      if (error.code() != kDuplicateKey) throw;
      Merge(Documents(), target_, "replace");
    }
  }

 private:
  bool upserts() const { return destination_.mode == Mode::kUpsert; }
  std::string FullName(const std::string& collection) const { return destination_.place.database + "." + collection; }

  // Keys are equal or not by the target's collation.
  Entries Collation() const {
    return options_["collation"].is_null() ? Entries() : Entries{{"collation", options_["collation"]}};
  }
  std::vector<Bson> Fetch(const Pipeline& pipeline) { return client_.Fetch(staging_, pipeline, Collation()); }

  void CheckReceipts(std::span<const std::string> receipts) {
    std::map<int64_t, int64_t> staged;
    for (const Bson& count : Fetch({Document("$match", Test("a", "$exists", true)), Document("$sortByCount", "$a")})) {
      staged[count["_id"].integer()] = count["count"].integer();
    }
    std::vector<size_t> lost;
    for (size_t i = 0; i < receipts.size(); ++i) {
      const auto receipt = Decode<Receipt>(receipts[i]);
      if (staged[receipt.attempt] != receipt.documents) lost.push_back(i);
      assembly_.attempts.push_back(receipt.attempt);
    }
    if (!lost.empty()) throw StagedOutputLost("documents are missing from " + FullName(staging_), std::move(lost));
  }

  // The documents to write.
  Pipeline Documents() const {
    const std::vector<Bson> attempts(assembly_.attempts.begin(), assembly_.attempts.end());
    Pipeline pipeline = {Document("$match", Test("a", "$in", Array(attempts)))};
    if (!destination_.latest_by.empty()) {
      const Bson first = Document({{"_id", ValuesOf(destination_.keys, "$d.")}, {"d", Document("$first", "$d")}});
      pipeline.push_back(Document("$sort", Document({{"d." + destination_.latest_by, -1}, {"_id", -1}})));
      pipeline.push_back(Document("$group", first));
    }
    return Then(pipeline, {Document("$replaceWith", "$d")});
  }

  // Gives {d: document, found: the _id and key of each one in the target that has the same values in those fields}.
  Pipeline LookUp(const Names& fields) const {
    Entries variables;
    std::vector<Bson> equalities;
    for (const std::string& field : std::span(fields).subspan(1)) {
      variables.emplace_back(Format("v{}", variables.size()), "$d." + field);
      equalities.push_back(Document("$eq", Array({"$" + field, "$$" + variables.back().first})));
    }
    const Pipeline inner = {
        Document("$match", Document("$expr", Document("$and", Array(equalities)))),
        Document("$project", Document("key", Document("$concatArrays", Array({ValuesOf(destination_.keys, "$")}))))};
    const Bson lookup = Document({{"from", target_},
                                  {"localField", "d." + fields[0]},
                                  {"foreignField", fields[0]},
                                  {"let", Document(variables)},
                                  {"pipeline", Array(inner)},
                                  {"as", "found"}});
    return Then(Documents(), {Document("$replaceWith", Document("d", "$$ROOT")), Document("$lookup", lookup)});
  }

  // $merge finds documents only by a unique index, so those that are there are addressed by their _id.
  Pipeline WithIdsOfTarget() const {
    if (destination_.keys == Names{"_id"}) return Documents();
    const Bson id = Document("_id", Document("$ifNull", Array({"$found._id", "$d._id"})));
    return Then(LookUp(destination_.keys),
                {Document("$unwind", Document({{"path", "$found"}, {"preserveNullAndEmptyArrays", true}})),
                 Document("$replaceWith", Document("$mergeObjects", Array({"$d", id})))});
  }

  void Merge(const Pipeline& documents, const std::string& into, const char* when_matched) {
    const Bson merge = Document("$merge", Document({{"into", into}, {"whenMatched", when_matched}}));
    Entries command = {{"aggregate", staging_},
                       {"pipeline", Array(Then(documents, {merge}))},
                       {"cursor", Document({})},
                       {"allowDiskUse", true}};
    for (auto& entry : Collation()) command.push_back(std::move(entry));
    client_.RunDurably(std::move(command));
  }

  // Throws if the pipeline gives anything.
  void Refuse(const Pipeline& pipeline, const Names& fields, std::string_view fault) {
    const std::vector<Bson> found = Fetch(Then(pipeline, {Document("$limit", 1)}));
    if (found.empty()) return;
    Throw(ErrorKind::kFailed, "{}: the key ({}) = {} {}", destination_.place.Describe(), Join(fields),
          ToJson(found[0]["_id"]), fault);
  }

  void RefuseRepeats(const Names& fields, std::string_view advice) {
    const Bson counts = Document({{"_id", ValuesOf(fields, "$")}, {"n", Document("$sum", 1)}});
    Refuse(Then(Documents(), {Document("$group", counts), Document("$match", Test("n", "$gt", 1))}), fields,
           Format("stands in more than one row{}", advice));
  }

  void RefuseTaken(const Names& fields) {
    Pipeline pipeline = Then(LookUp(fields), {Document("$unwind", "$found")});
    const Bson is_another = Document("$ne", Array({"$found.key", ValuesOf(destination_.keys, "$d.")}));
    if (upserts()) pipeline.push_back(Document("$match", Document("$expr", is_another)));
    pipeline.push_back(Document("$project", Document("_id", ValuesOf(fields, "$d."))));
    Refuse(pipeline, fields,
           upserts() ? "belongs to another document" : "is there already; 'mode: upsert' would update it");
  }

  void CheckAgainstTarget(const std::vector<Bson>& indexes) {
    if (destination_.has_id() && destination_.keys != Names{"_id"}) RefuseTaken({"_id"});
    for (const Bson& index : indexes) {
      const Names fields = FieldsOfKey(index["key"]);
      const bool whole = index["partialFilterExpression"].is_null() && index["sparse"].real() == 0;
      const bool written = std::ranges::all_of(fields, [&](const std::string& field) {
        return std::ranges::count(destination_.names, field.substr(0, field.find('.'))) > 0;
      });
      if (index["unique"].real() == 0 || !whole || fields == destination_.keys || (upserts() && !written)) continue;
      RefuseRepeats(fields, ", and its index is unique");
      RefuseTaken(fields);
    }
    const bool validates = options_["validationLevel"].text() != "off" && options_["validationAction"].text() != "warn";
    // An upsert may write only some of the fields that a validator asks for.
    if (!options_["validator"].is_null() && validates && !upserts()) {
      const Bson invalid = Document("$match", Document("$nor", Array({options_["validator"]})));
      Refuse(Then(Documents(), {invalid}), {"_id"}, "is of a row that the collection's validator refuses");
    }
    IndexKeys(target_, indexes);
  }

  // Without an index, an upsert would scan the collection for each row.
  void IndexKeys(const std::string& collection, const std::vector<Bson>& indexes) {
    const Names& keys = destination_.keys;
    if (keys.empty() || keys[0] == "_id") return;
    const auto serves = [&](const Bson& index) {
      const Names fields = FieldsOfKey(index["key"]);
      return fields.size() >= keys.size() && std::is_permutation(keys.begin(), keys.end(), fields.begin());
    };
    if (std::ranges::any_of(indexes, serves)) return;
    Entries pattern;
    for (const std::string& key : keys) pattern.emplace_back(key, 1);
    const Bson index = Document({{"key", Document(pattern)}, {"name", Join(keys, "_1_") + "_1"}});
    client_.Run({{"createIndexes", collection}, {"indexes", Array({index})}});
  }

  void BuildStandIn(const std::vector<Bson>& indexes) {
    client_.Drop(stand_in_);
    Entries create = {{"create", stand_in_}};
    for (const Member& option : MembersOf(options_.view())) create.emplace_back(option.name, option.value);
    client_.Run(create);
    if (!destination_.shard_key.view().is_null()) ShardStandIn();
    Merge(Documents(), stand_in_, "fail");
    std::vector<Bson> copies;
    for (const Bson& index : indexes) {
      if (FieldsOfKey(index["key"]) != Names{"_id"}) copies.push_back(Without(index.view(), {"v", "ns"}));
    }
    if (!copies.empty()) client_.Run({{"createIndexes", stand_in_}, {"indexes", Array(copies)}});
    if (upserts()) IndexKeys(stand_in_, client_.List({{"listIndexes", stand_in_}}));
  }

  // Gives each shard an even part of the keys while the collection is empty, so that no chunk has to move later.
  void ShardStandIn() {
    if (!client_.List({{"find", "tags"}, {"filter", Document("ns", FullName(target_))}}, "config").empty()) {
      Throw(ErrorKind::kFailed, "{} has zones, so MongoDB cannot replace it; append or upsert",
            destination_.place.Describe());
    }
    const Bson& key = destination_.shard_key;
    client_.Run({{"shardCollection", FullName(stand_in_)}, {"key", key}, {"collation", Document("locale", "simple")}},
                "admin");
    const std::vector<Member> fields = MembersOf(key.view());
    // The server spreads a hashed key itself.
    if (std::ranges::any_of(fields, [](const Member& field) { return field.value.is(Kind::kString); })) return;
    const Names shards = client_.Shards();
    const Bson home =
        client_.List({{"find", "databases"}, {"filter", Document("_id", destination_.place.database)}}, "config").at(0);
    const std::vector<Bson> cuts = CutsOfKey(shards.size());
    auto cut = cuts.begin();
    for (const Bson& middle : cuts) client_.Run({{"split", FullName(stand_in_)}, {"middle", middle}}, "admin");
    for (const std::string& shard : shards) {
      if (shard == home["primary"].text() || cut == cuts.end()) continue;
      client_.Run({{"moveChunk", FullName(stand_in_)}, {"find", *cut++}, {"to", shard}}, "admin");
    }
  }

  std::vector<Bson> CutsOfKey(size_t parts) {
    const Names fields = FieldsOfKey(destination_.shard_key.view());
    Entries order;
    for (const std::string& field : fields) order.emplace_back("d." + field, 1);
    const std::vector<Bson> sample =
        client_.Fetch(staging_, {Document("$sample", Document("size", kSplitSampleDocuments)),
                                 Document("$project", Document(order)), Document("$sort", Document(order))});
    std::vector<Bson> cuts;
    for (size_t part = 1; part < parts && !sample.empty(); ++part) {
      Entries values;
      for (const std::string& field : fields)
        values.emplace_back(field, sample[sample.size() * part / parts]["d"].At(field));
      if (cuts.empty() || cuts.back() != Document(values)) cuts.push_back(Document(values));
    }
    return cuts;
  }

  const Destination& destination_;
  Client client_;
  const std::string target_;
  const std::string staging_;
  const std::string stand_in_;
  Bson options_;  // Of the target.
  Assembly assembly_;
};

}  // namespace

std::string AssembleCollection(const Destination& destination, const StagingId& staging,
                               std::span<const std::string> receipts) {
  return Encode(Committer(destination, staging).Assemble(receipts));
}

void PublishCollection(const Destination& destination, const StagingId& staging, const std::string& assembled) {
  Committer(destination, staging).Publish(Decode<Assembly>(assembled));
}

}  // namespace sluice::mongo
