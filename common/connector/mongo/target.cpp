#include "common/connector/mongo/target.h"

#include <algorithm>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/declared.h"
#include "common/connector/mongo/commit.h"
#include "common/connector/mongo/encoder.h"
#include "common/connector/mongo/mongo.h"
#include "common/connector/server.h"

namespace sluice::mongo {
namespace {

constexpr size_t kMaxDocumentBytes = 16 << 20;
constexpr size_t kInsertBytes = 2 << 20;
constexpr size_t kMaxInsertDocuments = 50'000;

constexpr OptionSpec kWriteOptions[] = {
    {"mode", OptionSpec::Shape::kChoice, "What becomes of the collection's documents; append by default.", kModes},
    {"key", OptionSpec::Shape::kList, "For upsert: the columns that identify a document; _id by default."},
    {"latest_by", OptionSpec::Shape::kText, "Of input rows with one key, the one with the highest value here wins."},
    {"object_ids", OptionSpec::Shape::kList, "The text columns whose values are stored as ObjectIds."},
    {"shard_key", OptionSpec::Shape::kAny, "For a new collection: columns, or a map of them to range or hashed."},
};

bool Has(std::span<const std::string> names, const std::string& name) { return std::ranges::count(names, name) > 0; }

class StagingWriter final : public Writer {
 public:
  StagingWriter(const Destination& destination, const WriteContext& context)
      : destination_(destination),
        client_(destination.place),
        staging_(destination.Staging(context.staging)),
        has_id_(destination.has_id()),
        receipt_{static_cast<int64_t>(context.attempt)} {
    for (const std::string& name : destination.names) {
      as_object_id_.push_back(Has(destination.object_ids, name) ? 1 : 0);
      is_key_.push_back(name == "_id" || Has(destination.keys, name) ? 1 : 0);
    }
  }

  void Write(const Batch& batch, RowErrors& errors) override {
    for (uint32_t row = 0; row < batch.rows; ++row) {
      try {
        EncodeRow(batch, row);
      } catch (const Error& error) {
        errors.push_back({row, error.what()});
        continue;
      }
      if (pending_.size() + document_.size() > kInsertBytes || pending_count_ == kMaxInsertDocuments) Flush();
      if (pending_.empty()) BeginDocument(pending_);
      PutName(Kind::kDocument, std::to_string(pending_count_++), pending_);
      pending_ += document_;
    }
  }

  std::string Finish() override {
    Flush();
    return Encode(receipt_);
  }

 private:
  void EncodeRow(const Batch& batch, size_t row) {
    document_.clear();
    BeginDocument(document_);
    PutName(Kind::kObjectId, "_id", document_);
    PutNewObjectId(document_);
    const std::string id_field = has_id_ ? "" : document_.substr(sizeof(int32_t));
    PutName(Kind::kInt64, "a", document_);
    PutBytes(receipt_.attempt, document_);
    PutName(Kind::kDocument, "d", document_);
    const size_t begin = BeginDocument(document_);
    document_ += id_field;
    for (size_t i = 0; i < batch.columns.size(); ++i) {
      const std::string& name = destination_.names[i];
      const size_t field = document_.size();
      PutField(name, batch.columns[i], row, as_object_id_[i] != 0, document_);
      const auto kind = static_cast<Kind>(document_[field]);
      if (is_key_[i] != 0 && (kind == Kind::kNull || kind == Kind::kArray)) {
        Throw(ErrorKind::kFailed, "the key {} is {}", Quoted(name), kind == Kind::kNull ? "NULL" : "a list");
      }
    }
    EndDocument(begin, document_);
    EndDocument(0, document_);
    if (document_.size() > kMaxDocumentBytes) {
      Throw(ErrorKind::kFailed, "the row takes {} bytes, and a document holds at most 16 MiB", document_.size());
    }
  }

  void Flush() {
    if (pending_.empty()) return;
    EndDocument(0, pending_);
    client_.Run({{"insert", staging_}, {"documents", {Kind::kArray, std::exchange(pending_, {})}}});
    receipt_.documents += static_cast<int64_t>(std::exchange(pending_count_, 0));
  }

  const Destination& destination_;
  Client client_;
  const std::string staging_;
  const bool has_id_;
  std::vector<uint8_t> as_object_id_;  // By column.
  std::vector<uint8_t> is_key_;
  Receipt receipt_;
  std::string document_;
  std::string pending_;  // An array that is still open.
  size_t pending_count_ = 0;
};

class CollectionTarget final : public Target, public ServerTarget {
 public:
  explicit CollectionTarget(Destination destination) : destination_(std::move(destination)) {}

  ConnectorSpec spec() const override { return {std::string(kMongoConnector), Encode(destination_)}; }
  std::string Describe() const override { return destination_.place.Describe(); }
  bool keeps_order() const override { return false; }
  int64_t max_connections() const override { return destination_.place.max_connections; }
  bool exists() const override { return destination_.exists; }

  void Prepare(const StagingId& id) const override {
    Client client(destination_.place);
    if (!client.Find(destination_.Staging(id))) client.Run({{"create", destination_.Staging(id)}});
  }
  std::unique_ptr<Writer> Open(const WriteContext& context) const override {
    return std::make_unique<StagingWriter>(destination_, context);
  }
  std::string Assemble(const StagingId& id, std::span<const std::string> receipts) const override {
    return AssembleCollection(destination_, id, receipts);
  }
  void Publish(const StagingId& id, const std::string& assembled) const override {
    PublishCollection(destination_, id, assembled);
  }
  void Clean(const StagingId& id) const override {
    Client client(destination_.place);
    client.Drop(destination_.StandIn(id));
    client.Drop(destination_.Staging(id));
  }

 private:
  const Destination destination_;
};

// A column that a command will name.
const std::string& NamedColumn(const Destination& destination, const Option& name) {
  const std::string& found = destination.names[FindColumn(destination.names, name)];
  if (!IsPlainName(found)) name.Fail("MongoDB would take {} for a path; rename the column", Quoted(found));
  return found;
}

Bson ShardKeyOf(const Option& option, const Destination& destination) {
  Entries pattern;
  for (const Option& item : option.is_map() ? option.AsMap() : option.AsList()) {
    const Option name = option.is_map() ? Option{.text = item.key, .location = item.key_location} : item;
    const bool hashed = option.is_map() && item.AsText() != "1" && item.AsChoice("range|hashed") == 1;
    pattern.emplace_back(name.AsText() == "_id" ? "_id" : NamedColumn(destination, name),
                         hashed ? Bson("hashed") : Bson(1));
  }
  if (pattern.empty()) option.Fail("'shard_key' needs a column");
  return Document(pattern);
}

void BindKeys(const Option& write, Destination& destination) {
  if (destination.mode != Mode::kUpsert) {
    for (const char* name : {"key", "latest_by"}) {
      if (const Option* option = write.Find(name)) option->Fail("'{}' goes with 'mode: upsert'", name);
    }
    return;
  }
  if (const Option* keys = write.Find("key")) {
    for (const Option& key : keys->AsList()) destination.keys.push_back(NamedColumn(destination, key));
  } else if (destination.has_id()) {
    destination.keys = {"_id"};
  }
  if (destination.keys.empty()) write.Get("mode").Fail("an upsert needs 'key', or a column _id");
  if (const Option* latest = write.Find("latest_by")) destination.latest_by = NamedColumn(destination, *latest);
  // An update sets its fields by their paths.
  for (const std::string& name : destination.names)
    NamedColumn(destination, {.text = name, .location = write.location});
}

void BindSharding(const Option& write, Client& client, Destination& destination) {
  const std::optional<Bson> present = destination.exists ? client.ShardKey(destination.place.collection) : std::nullopt;
  destination.shard_key = present.value_or(Bson());
  if (const Option* option = write.Find("shard_key")) {
    destination.shard_key = ShardKeyOf(*option, destination);
    if (!client.IsSharded()) option->Fail("'shard_key' needs a connection to the mongos of a sharded cluster");
    const bool same = present && FieldsOfKey(present->view()) == FieldsOfKey(destination.shard_key.view());
    if (destination.exists && destination.mode != Mode::kReplace && !same) {
      option->Fail("the collection exists, and is not sharded by that key; 'mode: replace' would make it anew");
    }
  }
  for (const std::string& field : FieldsOfKey(destination.shard_key.view())) {
    // A document whose shard key changed would be looked for on the wrong shard, and then stand twice.
    if (destination.mode == Mode::kUpsert && field != "_id" && !Has(destination.keys, field)) {
      write.Get("mode").Fail("the 'key' of an upsert must hold the whole shard key, and lacks {}", Quoted(field));
    }
  }
}

// Without the option, a column follows what a document of the collection holds, and a new _id may be one.
void BindObjectIds(const Option& write, Client& client, Destination& destination) {
  if (const Option* option = write.Find("object_ids")) {
    for (const Option& name : option->AsList()) {
      destination.object_ids.push_back(destination.names[FindColumn(destination.names, name)]);
    }
    return;
  }
  const std::vector<Bson> first =
      client.Fetch(destination.place.collection, {Document("$sort", Document("_id", -1)), Document("$limit", 1)});
  for (const std::string& name : destination.names) {
    if (first.empty() ? name == "_id" : first[0][name].is(Kind::kObjectId)) destination.object_ids.push_back(name);
  }
}

}  // namespace

bool Destination::has_id() const { return Has(names, "_id"); }

std::vector<OptionSpec> WriteOptions() { return WithPlaceOptions(kWriteOptions); }

std::shared_ptr<const Target> BindCollectionTarget(const Option& write, const Schema& schema, const std::string& url) {
  write.CheckKeys({WriteOptions()});
  Destination destination{.place = Place::Bind(write, url), .names = NamesOf(schema)};
  destination.place.is_target = true;
  if (const Option* mode = write.Find("mode")) destination.mode = static_cast<Mode>(mode->AsChoice(kModes));
  for (const Field& column : schema) {
    if (const auto reason = Unwritable(column)) write.Fail("MongoDB cannot hold these rows: {}", *reason);
    if (column.name.starts_with('$'))
      write.Fail("MongoDB keeps names such as {} for itself; rename it", Quoted(column.name));
  }
  BindKeys(write, destination);
  Client client(destination.place);
  const std::optional<Bson> entry = client.Find(destination.place.collection);
  if (entry && (*entry)["type"].text() != "collection") {
    write.Get("table").Fail("{} is a {}, which cannot be written", destination.place.name(), (*entry)["type"].text());
  }
  destination.exists = entry.has_value();
  BindSharding(write, client, destination);
  BindObjectIds(write, client, destination);
  return std::make_shared<CollectionTarget>(std::move(destination));
}

std::shared_ptr<const Target> OpenCollectionTarget(std::string_view state) {
  return std::make_shared<CollectionTarget>(Decode<Destination>(state));
}

std::vector<std::string> FieldsOfKey(View pattern) {
  std::vector<std::string> names;
  for (const Member& member : MembersOf(pattern)) names.emplace_back(member.name);
  return names;
}

}  // namespace sluice::mongo
