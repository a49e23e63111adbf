// A connection to MongoDB, and what it tells of a collection. The driver stays behind this header.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/option.h"
#include "common/connector/mongo/bson.h"

namespace sluice::mongo {

// The codes of the server's errors that callers act on.
inline constexpr uint32_t kDuplicateKey = 11000;

class ServerError : public Error {
 public:
  ServerError(ErrorKind kind, const std::string& message, uint32_t code) : Error(kind, message), code_(code) {}
  uint32_t code() const { return code_; }

 private:
  uint32_t code_;
};

// Some options, after those that every source and target has.
std::vector<OptionSpec> WithPlaceOptions(std::span<const OptionSpec> own);

// The collection that a source or a target names.
struct Place {
  std::string url;
  std::string hosts;
  std::string database;
  std::string collection;
  int64_t max_connections = 0;
  bool is_local = true;    // All its hosts are.
  bool is_target = false;  // If so, it is read on the primary, whatever the URL prefers: a secondary may lag.

  // Throws a Mistake.
  static Place Bind(const Option& options, const std::string& url);

  std::string name() const { return database + "." + collection; }
  std::string Describe() const { return Format("mongodb://{} collection {}", hosts, name()); }

  static auto Fields(auto& self) {
    return std::tie(self.url, self.hosts, self.database, self.collection, self.max_connections, self.is_local,
                    self.is_target);
  }
};

// The documents of one query. Its client outlives it.
class Results {
 public:
  virtual ~Results() = default;
  // Valid until the next call.
  virtual std::optional<View> Next() = 0;
};

// For one thread. It connects on first use. Errors that may pass, such as a killed cursor, are kTransient.
class Client {
 public:
  explicit Client(const Place& place);
  ~Client();

  // On the place's database, unless another is named. Also throws for what a write could not do.
  Bson Run(const Entries& command, const std::string& database = {});
  // The same, and waits until it is on the disks of most members.
  Bson RunDurably(Entries command, const std::string& database = {});

  std::unique_ptr<Results> Open(const std::string& collection, const Pipeline& pipeline, Entries options = {});
  // All the documents of a pipeline, or the first reply to a command that gives a cursor.
  std::vector<Bson> Fetch(const std::string& collection, const Pipeline& pipeline, Entries options = {});
  std::vector<Bson> List(const Entries& command, const std::string& database = {});

  // Whether or not it is there.
  void Drop(const std::string& collection);

  // The entry of listCollections.
  std::optional<Bson> Find(const std::string& collection);
  // The names of the shards; none unless this is a sharded cluster.
  std::vector<std::string> Shards();
  std::optional<Bson> ShardKey(const std::string& collection);
  bool IsSharded();

 private:
  struct Driver;
  Place place_;
  std::unique_ptr<Driver> driver_;
};

// A new ObjectId, after the others of this process.
void PutNewObjectId(std::string& out);

}  // namespace sluice::mongo
