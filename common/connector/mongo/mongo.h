// Collections of MongoDB, as sources and targets. All behind this header is a module, loaded on first use.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/module.h"
#include "common/connector/binding.h"
#include "common/connector/target.h"

namespace sluice {

inline constexpr std::string_view kMongoConnector = "mongo";

inline bool IsMongoUrl(std::string_view url) {
  return url.starts_with("mongodb://") || url.starts_with("mongodb+srv://");
}

struct ShardKeyQuestion {
  std::string url;  // With the collection. If it is empty, the one collection that the scans read.
  std::string collection;
  std::vector<ConnectorSpec> scans;  // The planned sources of workflows.
  std::vector<std::string> range_fields;
  std::vector<std::string> equality_fields;
  std::vector<std::string> group_fields;
  double range_share = 0.1;  // Of the collection, in one query on a range field.
  int64_t shards = 0;        // 0 for as many as the cluster has.
};

struct ShardKeyCandidate {
  std::string key;           // As JSON.
  std::string kind;          // range, hashed, zoned or compound
  double largest_share = 0;  // Of the documents, on the fullest shard.
  double shards_touched = 0;
  double work = 0;  // Of the busiest shard in one query, where a scan of the whole collection is 1.
  std::vector<std::string> warnings;
  std::vector<std::string> commands;  // For mongosh.
};

struct ShardKeyAdvice {
  std::string collection;
  int64_t shards = 0;
  int64_t sampled = 0;
  std::vector<ShardKeyCandidate> candidates;  // The best first.
};

struct MongoModule {
  // `url` is that of the option's `connection`.
  std::shared_ptr<const Source> (*bind_source)(const Option& read, const std::string& url, const BindContext& context);
  std::shared_ptr<const Target> (*bind_target)(const Option& write, const Schema& schema, const std::string& url);
  std::shared_ptr<const Source> (*open_source)(std::string_view state);
  std::shared_ptr<const Target> (*open_target)(std::string_view state);
  std::vector<OptionSpec> (*read_options)();
  std::vector<OptionSpec> (*write_options)();
  // Only reads.
  ShardKeyAdvice (*advise_shard_key)(const ShardKeyQuestion& question);
};

inline const MongoModule& Mongo() { return FromModule<const MongoModule>("mongo", "kSluiceMongoModule"); }

}  // namespace sluice
