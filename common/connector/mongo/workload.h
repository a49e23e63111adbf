// A sample of a collection, and which of its documents each of the queries on it wants.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/connector/mongo/access.h"
#include "common/connector/mongo/mongo.h"

namespace sluice::mongo {

// One field of the sampled documents.
struct SampledField {
  std::string path;
  std::vector<Bson> values;   // The different ones, ascending.
  std::vector<size_t> ranks;  // For each document, its place among them.
  bool has_array = false;
};

// What one query asks of one field.
struct Demand {
  std::vector<bool> matches;  // For each document.
  bool equality = false;
};

// By field.
using Query = std::map<std::string, Demand>;

struct Workload {
  Collection collection;
  int64_t shards = 0;
  size_t documents = 0;  // In the sample, by ascending _id.
  std::map<std::string, SampledField> fields;
  std::vector<Query> queries;
  std::vector<std::string> queried;
  std::vector<std::string> grouped;
};

// Throws a usage Error if the question names no collection, or a field that it lacks.
Workload SampleWorkload(const ShardKeyQuestion& question);

}  // namespace sluice::mongo
