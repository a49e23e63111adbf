// What a query is bound in: the workflow around it.
#pragma once

#include <cstdint>
#include <string>

#include "common/activity/relation.h"
#include "master/sql/query.h"

namespace sluice::sql {

// Every method throws a Mistake.
class Variables {
 public:
  virtual ~Variables() = default;

  // The value of $name and of getvariable('name').
  virtual ExprPtr Parameter(const Name& name) = 0;
  // A text in quotes, with any ${name} that is left in it filled in.
  virtual std::string Filled(const std::string& text, Location location) = 0;
  virtual int64_t now_microseconds() const = 0;

  // For Scope::intercept: binds the node if it is one of those.
  ExprPtr TryBind(const Syntax& syntax);
  // In which no column can be named.
  Scope ConstantScope();
  // The value of an expression that must be a constant.
  Value Constant(const Syntax& syntax);
  Value Constant(const Syntax& syntax, const Type& type);
};

class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual Draft& draft() = 0;
  virtual Variables& variables() = 0;
  // What a plain name in FROM means, unless WITH gives it.
  virtual Relation Table(const Name& name) = 0;
  // A source that the query names itself, as a YAML `read` would.
  virtual Relation Read(const Option& read) = 0;
  // Whether a source may be read twice, which would report its bad rows twice.
  virtual bool may_read_again() const = 0;
};

// Adds the query's activities under the draft's current dataset. No two columns of the result have the same name.
// `column_names` rename the first ones.
Relation AddQuery(Catalog& catalog, const Query& query, std::span<const Name> column_names = {});

}  // namespace sluice::sql
