// What every source provides: files, tables and collections alike.
//
// The law: reading two adjacent ranges gives the rows of their union, in the same order, once their seams match.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "common/base/error.h"
#include "common/base/memory_budget.h"
#include "common/base/range.h"
#include "common/data/column.h"
#include "common/expr/expr.h"

namespace sluice {

// A bound source or target, in a form that a plan can carry to workers and the journal.
struct ConnectorSpec {
  std::string connector;  // A name in the registry.
  std::string state;      // The connector's own bytes.

  bool operator==(const ConnectorSpec&) const = default;
  static auto Fields(auto& self) { return std::tie(self.connector, self.state); }
};

// Things worth a line in the summary, by name: "empty rows skipped".
using Counters = std::map<std::string, int64_t>;

// One column that a scan reads: a field of the source or, with a path, a field nested in structs inside it.
struct ScanColumn {
  uint32_t field = 0;
  std::vector<uint32_t> path;
  ColumnRef column;
  // Declared, or inferred: whether the workflow needs it to keep its type. A value that is of no such type is then a
  // bad row, where it would otherwise widen the column to text.
  bool keeps_type = false;

  static auto Fields(auto& self) { return std::tie(self.field, self.path, self.column, self.keeps_type); }
};

struct ScanRequest {
  std::vector<ScanColumn> columns;
  // Conditions over those columns that every wanted row meets. A reader may use them to skip work; they are applied
  // again afterwards.
  std::vector<ExprPtr> filters;

  static auto Fields(auto& self) { return std::tie(self.columns, self.filters); }
};

// Where the first record at or after each end of a range starts. A reader that cannot know this at `begin` (it might
// stand inside quotes) guesses; the master proves the guess against the `end` of the range before.
struct Seams {
  int64_t begin = 0;
  int64_t end = 0;

  static auto Fields(auto& self) { return std::tie(self.begin, self.end); }
};

struct ReadContext {
  RangeTracker& range;
  std::optional<int64_t> known_seam;  // Seams::begin, when it is proven and must not be guessed.
  MemoryBudget& memory;
  Counters& counters;
};

// A record that gave no row at all.
struct BadRecord {
  int64_t position = 0;
  std::string column;  // Empty if no one column is at fault.
  std::string reason;
};

// Thrown by a reader when the data proves an inferred schema wrong. The job is bound again, with `hint` added to the
// source's hints, and starts over. A hint must settle its cause, so that this ends.
class SchemaOutgrown : public Error {
 public:
  SchemaOutgrown(const std::string& message, std::string hint)
      : Error(ErrorKind::kFailed, message), hint_(std::move(hint)) {}
  const std::string& hint() const { return hint_; }

 private:
  std::string hint_;
};

// Reads one range as blocks of about kBatchRows rows, whose columns are converted on request. For one thread.
class Reader {
 public:
  virtual ~Reader() = default;

  // Claims and moves to the next block, and returns its rows (perhaps 0), or nothing at the end of the range.
  // Requested columns whose type was inferred are checked here on every row, whether or not they are loaded.
  virtual std::optional<size_t> Next(std::vector<BadRecord>& bad_records) = 0;

  // Converts ScanRequest::columns[index] for some rows of the block, ascending without repeats; all of them when
  // `rows` has the block's size. An error's row counts in the result. The result outlives the block.
  virtual Column Load(size_t index, Rows rows, RowErrors& errors) = 0;

  // The bigint positions of those rows: ascending through the source, the same for any cuts, below position_limit().
  virtual Column Positions(Rows rows) = 0;

  // Only for readers that guess. `begin` is valid even after a call has thrown, and `end` at the end of the range.
  virtual std::optional<Seams> seams() const { return std::nullopt; }
};

// Where a row came from.
struct RowOrigin {
  std::string file;
  int64_t line = 0;                // From 1; a row's number where the format has no lines; 0 if unknown.
  std::optional<std::string> raw;  // The record as it stands there, if it can be read again.
};

// What a field that was inferred as text would be, were it not for some of its values or for a doubt.
struct TextAlternative {
  Type type;
  std::string hint;   // Binds the field with that type; values of another are then bad rows. Empty with a doubt.
  std::string doubt;  // Names the option that decides.
};

// Immutable and thread-safe. The master binds it, and workers open it again from its spec.
class Source {
 public:
  virtual ~Source() = default;

  virtual ConnectorSpec spec() const = 0;
  // For messages and plans. Holds no password.
  virtual std::string Describe() const = 0;
  // What was guessed about the input, a line each, for `preview`.
  virtual std::vector<std::string> Guesses() const { return {}; }
  // What a scan asks of a server, a line each, for `explain`.
  virtual std::vector<std::string> DescribeScan(const ScanRequest& /*request*/) const { return {}; }

  virtual const Schema& schema() const = 0;
  // Whether loading that field can make a row bad.
  virtual bool CanFail(size_t field) const = 0;
  // Whether that field is text only because no value of it has been seen.
  virtual bool SeemsEmpty(size_t /*field*/) const { return false; }
  // For a workflow that cannot use the text. Only a source that was just bound knows.
  virtual std::optional<TextAlternative> Alternative(size_t /*field*/) const { return std::nullopt; }

  // The whole input is the range from 0 to units(), which is at least 1.
  virtual int64_t units() const = 0;
  virtual int64_t position_limit() const = 0;
  // Estimates, for planning.
  virtual double rows() const = 0;
  virtual double bytes() const = 0;
  // Changes whenever the rows may have, and its first word with the stored data. Empty if unknown, as for a table.
  virtual std::string Fingerprint() const = 0;

  // Both arguments outlive the reader.
  virtual std::unique_ptr<Reader> Open(const ScanRequest& request, const ReadContext& context) const = 0;

  // The origins of ascending positions, in one pass.
  virtual std::vector<RowOrigin> Locate(std::span<const int64_t> positions) const = 0;
};

}  // namespace sluice
