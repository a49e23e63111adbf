#include "common/connector/mongo/client.h"

#include <mongoc/mongoc.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/connector/connection.h"

namespace sluice::mongo {
namespace {

// The driver gives up after five minutes, but one merge may take hours.
constexpr int32_t kSocketTimeoutMilliseconds = 24 * 3600 * 1000;

// Lost cursors, killed operations, elections, shutdowns, and chunks on the move.
constexpr uint32_t kPassingCodes[] = {6,   7,   24,  43,  46,   63,    64,    89,    91,    112,   117,   133,  134,
                                      175, 189, 237, 262, 9001, 10107, 11600, 11601, 11602, 13388, 13435, 13436};

constexpr OptionSpec kPlaceOptions[] = {
    kConnectionOption,
    {"table", OptionSpec::Shape::kText, "A collection; as database.collection if the URL names no database.", {}, true},
    {"database", OptionSpec::Shape::kText, "The collection's database, in place of the URL's."},
    kMaxConnectionsOption,
};

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { Destroy(handle); }
};
using Uri = std::unique_ptr<mongoc_uri_t, Destroyer<mongoc_uri_destroy>>;

// Null if it is no valid URL. The driver's reason may quote the password.
Uri ParseUri(const std::string& url) {
  [[maybe_unused]] static const bool kStarted = [] {
    mongoc_log_set_handler(nullptr, nullptr);
    mongoc_init();
    return true;
  }();
  return Uri(mongoc_uri_new_with_error(url.c_str(), nullptr));
}

// By itself, the driver would not encrypt.
bool NeedsProof(const Place& place) {
  return !place.is_local && !mongoc_uri_has_option(ParseUri(place.url).get(), MONGOC_URI_TLS);
}

// The driver's view of a document, which outlives it.
class Lent {
 public:
  explicit Lent(const Bson& document) {
    bson_init_static(&view_, reinterpret_cast<const uint8_t*>(document.bytes.data()), document.bytes.size());
  }
  const bson_t* get() const { return &view_; }

 private:
  bson_t view_;
};

View ViewOf(const bson_t& document) {
  return {Kind::kDocument, {reinterpret_cast<const char*>(bson_get_data(&document)), document.len}};
}

[[noreturn]] void ThrowRefusal(const Place& place, uint32_t code, std::string_view message) {
  const bool passes = std::ranges::count(kPassingCodes, code) > 0;
  throw ServerError(passes ? ErrorKind::kTransient : ErrorKind::kFailed, Format("{}: {}", place.Describe(), message),
                    code);
}

[[noreturn]] void ThrowDriverError(const Place& place, const bson_error_t& error) {
  if (error.domain == MONGOC_ERROR_SERVER) ThrowRefusal(place, error.code, error.message);
  const bool passes = error.domain == MONGOC_ERROR_STREAM || error.domain == MONGOC_ERROR_SERVER_SELECTION;
  // A server without TLS just hangs up, as one that is restarting does.
  const std::string_view message = error.message;
  const bool was_reached =
      message.find("refused") == std::string_view::npos && message.find("resolve") == std::string_view::npos;
  Throw(passes && !IsTlsRefusal(message) ? ErrorKind::kTransient : ErrorKind::kFailed, "{}: {}{}", place.Describe(),
        message,
        passes && was_reached && NeedsProof(place) ? TlsAdvice("tlsCAFile", "tlsInsecure=true", "tls=false") : "");
}

class DriverResults final : public Results {
 public:
  DriverResults(const Place& place, mongoc_cursor_t* cursor) : place_(place), cursor_(cursor) {}

  std::optional<View> Next() override {
    const bson_t* document = nullptr;
    if (mongoc_cursor_next(cursor_.get(), &document)) return ViewOf(*document);
    if (bson_error_t error; mongoc_cursor_error(cursor_.get(), &error)) ThrowDriverError(place_, error);
    return std::nullopt;
  }

 private:
  const Place& place_;
  std::unique_ptr<mongoc_cursor_t, Destroyer<mongoc_cursor_destroy>> cursor_;
};

}  // namespace

std::vector<OptionSpec> WithPlaceOptions(std::span<const OptionSpec> own) {
  std::vector<OptionSpec> all(std::begin(kPlaceOptions), std::end(kPlaceOptions));
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

Place Place::Bind(const Option& options, const std::string& url) {
  const Uri uri = ParseUri(url);
  if (uri == nullptr) {
    options.Get("connection")
        .Fail(
            "the URL is not of the form mongodb://user:password@host:port/database?options, or its host is unknown; "
            "percent-encode @ : / and % in a password");
  }
  std::vector<std::string> hosts;
  bool is_local = mongoc_uri_get_srv_hostname(uri.get()) == nullptr;
  for (const mongoc_host_list_t* host = mongoc_uri_get_hosts(uri.get()); host != nullptr; host = host->next) {
    hosts.emplace_back(host->host_and_port);
    is_local = is_local && IsLocalHost(host->host);
  }
  if (const char* service = mongoc_uri_get_srv_hostname(uri.get())) hosts = {service};
  std::ranges::sort(hosts);
  const Option& table = options.Get("table");
  Place place{.url = url, .hosts = Join(hosts, ","), .collection = table.AsText(), .is_local = is_local};
  if (const Option* database = options.Find("database")) {
    place.database = database->AsText();
  } else if (const char* named = mongoc_uri_get_database(uri.get())) {
    place.database = named;
  } else if (const size_t dot = table.text.find('.'); dot != std::string::npos) {
    place.database = table.text.substr(0, dot);
    place.collection = table.text.substr(dot + 1);
  }
  if (place.database.empty()) table.Fail("the URL names no database; end it in /NAME, or add 'database'");
  if (!IsPlainName(place.database) || place.collection.empty() ||
      place.collection.find_first_of(std::string_view("$\0", 2)) != std::string::npos) {
    table.Fail("MongoDB does not allow the name {}", Quoted(place.name()));
  }
  place.max_connections = MaxConnectionsOf(options);
  return place;
}

struct Client::Driver {
  std::unique_ptr<mongoc_client_t, Destroyer<mongoc_client_destroy>> client;
};

Client::Client(const Place& place) : place_(place), driver_(std::make_unique<Driver>()) {
  const Uri uri = ParseUri(place.url);
  SLUICE_CHECK(uri != nullptr);
  if (!mongoc_uri_has_option(uri.get(), MONGOC_URI_SOCKETTIMEOUTMS)) {
    mongoc_uri_set_option_as_int32(uri.get(), MONGOC_URI_SOCKETTIMEOUTMS, kSocketTimeoutMilliseconds);
  }
  if (NeedsProof(place)) mongoc_uri_set_option_as_bool(uri.get(), MONGOC_URI_TLS, true);
  bson_error_t error;
  driver_->client.reset(mongoc_client_new_from_uri_with_error(uri.get(), &error));
  if (driver_->client == nullptr) ThrowDriverError(place_, error);
  if (place.is_target) {
    const std::unique_ptr<mongoc_read_prefs_t, Destroyer<mongoc_read_prefs_destroy>> primary(
        mongoc_read_prefs_new(MONGOC_READ_PRIMARY));
    mongoc_client_set_read_prefs(driver_->client.get(), primary.get());
  }
  mongoc_client_set_error_api(driver_->client.get(), MONGOC_ERROR_API_VERSION_2);
}

Client::~Client() = default;

Bson Client::Run(const Entries& command, const std::string& database) {
  bson_t answer;
  bson_error_t error;
  const bool done =
      mongoc_client_command_simple(driver_->client.get(), (database.empty() ? place_.database : database).c_str(),
                                   Lent(Document(command)).get(), nullptr, &answer, &error);
  Bson reply = ViewOf(answer);
  bson_destroy(&answer);
  if (!done) ThrowDriverError(place_, error);
  for (const View failure : {reply["writeErrors"]["0"], reply["writeConcernError"]}) {
    if (!failure.is_null())
      ThrowRefusal(place_, static_cast<uint32_t>(failure["code"].real()), failure["errmsg"].text());
  }
  return reply;
}

Bson Client::RunDurably(Entries command, const std::string& database) {
  command.emplace_back("writeConcern", Document({{"w", "majority"}, {"j", true}}));
  return Run(command, database);
}

std::unique_ptr<Results> Client::Open(const std::string& collection, const Pipeline& pipeline, Entries options) {
  const std::unique_ptr<mongoc_collection_t, Destroyer<mongoc_collection_destroy>> handle(
      mongoc_client_get_collection(driver_->client.get(), place_.database.c_str(), collection.c_str()));
  options.emplace_back("allowDiskUse", true);
  // The weakest level, "available", also gives the documents that a moved chunk has left behind.
  const char* level = mongoc_read_concern_get_level(mongoc_collection_get_read_concern(handle.get()));
  if (level == nullptr || std::string_view(level) == MONGOC_READ_CONCERN_LEVEL_AVAILABLE) {
    options.emplace_back("readConcern", Document("level", MONGOC_READ_CONCERN_LEVEL_LOCAL));
  }
  return std::make_unique<DriverResults>(
      place_, mongoc_collection_aggregate(handle.get(), MONGOC_QUERY_NONE, Lent(Array(pipeline)).get(),
                                          Lent(Document(options)).get(), nullptr));
}

std::vector<Bson> Client::Fetch(const std::string& collection, const Pipeline& pipeline, Entries options) {
  std::vector<Bson> documents;
  const std::unique_ptr<Results> results = Open(collection, pipeline, std::move(options));
  while (const std::optional<View> document = results->Next()) documents.emplace_back(*document);
  return documents;
}

std::vector<Bson> Client::List(const Entries& command, const std::string& database) {
  const Bson reply = Run(command, database);
  std::vector<Bson> documents;
  for (const Member& member : MembersOf(reply["cursor"]["firstBatch"])) documents.emplace_back(member.value);
  return documents;
}

void Client::Drop(const std::string& collection) {
  if (Find(collection)) Run({{"drop", collection}});
}

std::optional<Bson> Client::Find(const std::string& collection) {
  const std::vector<Bson> found = List({{"listCollections", 1}, {"filter", Document("name", collection)}});
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

bool Client::IsSharded() { return Run({{"hello", 1}})["msg"].text() == "isdbgrid"; }

std::vector<std::string> Client::Shards() {
  if (!IsSharded()) return {};
  const Bson reply = Run({{"listShards", 1}}, "admin");
  std::vector<std::string> names;
  for (const Member& shard : MembersOf(reply["shards"])) names.emplace_back(shard.value["_id"].text());
  return names;
}

std::optional<Bson> Client::ShardKey(const std::string& collection) {
  if (!IsSharded()) return std::nullopt;
  const std::vector<Bson> found =
      List({{"find", "collections"}, {"filter", Document("_id", place_.database + "." + collection)}}, "config");
  if (found.empty() || found[0]["unsplittable"].real() != 0) return std::nullopt;
  return found[0]["key"];
}

void PutNewObjectId(std::string& out) {
  bson_oid_t id;
  bson_oid_init(&id, nullptr);
  PutBytes(id, out);
}

}  // namespace sluice::mongo
