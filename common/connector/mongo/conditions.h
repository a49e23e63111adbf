// Our filters as MongoDB's queries.
//
// A comparison there matches only values of its own type, where ours would convert the others, widen the column or
// find a bad row. So a query also lets all those through. The filters are applied again afterwards.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/connector/mongo/shape.h"
#include "common/connector/source.h"

namespace sluice::mongo {

// A scanned column that a query can name.
struct QueryField {
  std::string path;
  const Shape* shape = nullptr;
  Bson lowest;  // Of the values that are stored as its type.
};

struct Condition {
  std::string path;  // Empty if it is about several fields.
  Bson lowest;
  Bson query;                // Right for values that are stored as their column's type, and for nulls.
  std::vector<Bson> others;  // Queries for all other values.
  bool exact = true;         // Otherwise `query` matches a little more than the filter.
  bool equality = false;

  static auto Fields(auto& self) {
    return std::tie(self.path, self.lowest, self.query, self.others, self.exact, self.equality);
  }
};

// The arguments outlive it.
class Translator {
 public:
  // A collection with a collation compares text in a way of its own.
  Translator(const Shape& record, const ScanRequest& request, bool collated)
      : record_(record), request_(request), collated_(collated) {}

  std::optional<QueryField> FieldOf(ColumnId column) const;
  std::optional<Condition> Translate(const Expr& filter) const;

 private:
  // Without `lowest`.
  std::optional<QueryField> Locate(const Expr& expr) const;
  std::optional<QueryField> Operand(const Expr& expr) const;
  std::optional<Condition> Combination(const Expr& call) const;
  std::optional<Condition> Comparison(const Expr& call) const;

  const Shape& record_;
  const ScanRequest& request_;
  bool collated_;
};

// What matches them all. Fields among `pure` are known to hold no other values.
Bson QueryOf(std::span<const Condition> conditions, std::span<const std::string> pure);

// A query for all documents but those whose top-level field is less than the value.
std::optional<Bson> NotBelow(const Shape& field, const Value& value);

// {path: {operation: operand}}, and its opposite, which also matches values of other types.
Bson Test(const std::string& path, std::string operation, Bson operand);
Bson TestNot(const std::string& path, std::string operation, Bson operand);

// The least value of a type's bracket; nothing for a type that is not compared in queries.
std::optional<Bson> LowestOf(const Shape& shape);

}  // namespace sluice::mongo
