// Ranks shard keys, by dealing a sample of the collection to the shards under each key and playing the queries on it.
//
// Queries on a sharded collection end when their busiest shard does. So the best key spreads the documents that one
// query wants over the shards, and keeps them together on each.
#pragma once

#include "common/connector/mongo/mongo.h"

namespace sluice::mongo {

ShardKeyAdvice AdviseShardKey(const ShardKeyQuestion& question);

}  // namespace sluice::mongo
