// Reading only what is new: the rules that every incremental source shares.
//
// A row may commit after rows with later cursor values, so each run looks back a little, and tells the rows that it has
// had by their keys. The master lists the rows within the new lookback before the run, and workers take no others from
// it. What a run read is so known without asking them, and a row that commits meanwhile is left for the next run.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/option.h"
#include "common/connector/batch_reader.h"
#include "common/connector/server.h"

namespace sluice {

inline constexpr OptionSpec kIncrementalOption{"incremental", OptionSpec::Shape::kMap,
                                               "Reads only new rows: 'cursor', and perhaps 'lookback' and 'key'."};
std::span<const OptionSpec> IncrementalOptions();

struct Incremental {
  uint32_t cursor = 0;  // Fields of the source.
  std::vector<uint32_t> keys;
  Type type;
  int64_t lookback = 0;  // In the units in which the cursor's type is stored.
  bool looks_back = true;

  // Those of one run, once it has started. Rows up to `from` were had before, and rows after `to` are left.
  std::optional<Int128> from;
  bool from_closed = false;
  std::vector<uint64_t> seen;
  std::optional<Int128> to;
  bool to_closed = false;
  std::vector<uint64_t> listed;
  int64_t from_lookback = 0;  // No more than the last run had, since it listed no rows beyond that.

  // `primary_key` stands in for a missing `key`. Throws a Mistake.
  static Incremental Bind(const Option& options, const Schema& schema, std::span<const std::string> primary_key);

  // The cursor and then the keys.
  std::vector<uint32_t> fields() const;
  // The least cursor value that a run may want, apart from NULL, which is always looked at again.
  std::optional<Value> least() const;

  // Starting a run: Resume; perhaps Raise to the highest value, if the server can tell; List the rows from
  // least_listed() on; and Finish.
  void Resume(const Cursor& cursor);
  void Raise(const Value& highest);
  std::optional<Value> least_listed() const;
  void List(const DecodedBatch& batch);
  Cursor Finish();

  // Leaves only the rows of this run. The batch holds fields().
  void KeepNew(DecodedBatch& batch) const;

  static auto Fields(auto& self) {
    return std::tie(self.cursor, self.keys, self.type, self.lookback, self.looks_back, self.from, self.from_closed,
                    self.seen, self.to, self.to_closed, self.listed, self.from_lookback);
  }

  // Only while listing.
  std::vector<std::pair<Int128, uint64_t>> candidates;
  std::optional<Int128> highest_overflow;  // The highest value of a row for which there was no room.
};

}  // namespace sluice
