// A file that carries its own types and holds its rows in groups, as Parquet and Arrow IPC files do.
//
// Errors thrown here say what is wrong; the caller adds the file, the row and the column.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/base/memory_budget.h"
#include "common/connector/typed/bounds.h"
#include "common/io/input_file.h"

namespace sluice {

struct RowGroup {
  int64_t offset = 0;  // The group belongs to the range that holds this byte. Ascending, and below the file's size.
  int64_t first_position = 0;
};

// A field of one file, or a field nested in its structs.
struct FileColumn {
  uint32_t field = 0;
  std::vector<uint32_t> path;
};

// For one thread.
class GroupReader {
 public:
  virtual ~GroupReader() = default;

  virtual void Start(size_t group) = 0;
  // Moves to the group's next block and returns its rows, or 0 at the end.
  virtual size_t Next() = 0;
  // All the block's rows of one column, at most once a block. `errors` is empty before.
  virtual Column Load(size_t index, RowErrors& errors) = 0;
};

// What a file's footer says. Immutable and thread-safe, so each call that reads is given the file again.
class TypedFile {
 public:
  virtual ~TypedFile() = default;

  virtual const Schema& schema() const = 0;
  virtual std::span<const RowGroup> groups() const = 0;
  virtual double EstimateRows(InputFile& file) const = 0;
  // From 1.
  virtual int64_t RowNumber(InputFile& file, int64_t position) const = 0;
  virtual ColumnBounds Bounds(size_t /*group*/, uint32_t /*field*/) const { return {}; }
  // The file and the budget outlive the reader.
  virtual std::unique_ptr<GroupReader> Open(InputFile& file, std::span<const FileColumn> columns,
                                            MemoryBudget& memory) const = 0;
};

using OpenTypedFile = std::unique_ptr<TypedFile> (*)(InputFile& file, std::span<const std::string> hints);

// The SchemaOutgrown hint that makes `hint` one of those given to OpenTypedFile.
inline constexpr std::string_view kFormatHintPrefix = "format:";
inline std::string FormatHint(const std::string& hint) { return std::string(kFormatHintPrefix) + hint; }

}  // namespace sluice
