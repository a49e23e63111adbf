// What a file format provides. The file connector does the rest: listing, ranges over many files, partitions,
// compression, staging and publishing. Offsets, ranges, seams and positions here count within one file.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/option.h"
#include "common/connector/source.h"
#include "common/data/column.h"
#include "common/io/byte_sink.h"
#include "common/io/input_file.h"

namespace sluice {

// The files of one source, in order. There is at least one.
class FileSet {
 public:
  virtual ~FileSet() = default;
  virtual size_t count() const = 0;
  // Thread-safe.
  virtual std::unique_ptr<InputFile> Open(size_t index) const = 0;
};

// A format bound to the files of one source. Immutable and thread-safe.
class FileDecoder {
 public:
  virtual ~FileDecoder() = default;

  // What FileFormat::open_decoder needs.
  virtual std::string state() const = 0;
  // As in Source. Files are matched to the schema by column name.
  virtual const Schema& schema() const = 0;
  virtual bool CanFail(size_t field) const = 0;
  virtual bool SeemsEmpty(size_t /*field*/) const { return false; }
  virtual std::optional<TextAlternative> Alternative(size_t /*field*/) const { return std::nullopt; }
  virtual std::vector<std::string> Guesses() const { return {}; }
  // An estimate for all files together.
  virtual double rows() const = 0;

  // Reads the records (or row groups) that start in the context's range of stored bytes. If splittable() and
  // file.seekable() are not both true, that range is the whole file, claimed already.
  // Positions are below 2^42: a record's offset, or a row's number. All arguments outlive the reader.
  virtual std::unique_ptr<Reader> Open(InputFile& file, const ScanRequest& request,
                                       const ReadContext& context) const = 0;
  virtual bool splittable() const = 0;

  // Lines and raw text of ascending positions. The caller fills in the file's name.
  virtual std::vector<RowOrigin> Locate(InputFile& file, std::span<const int64_t> positions) const = 0;
};

// Encodes one attempt's rows as a fragment: bytes that mean the same wherever in the file they are put.
class FragmentWriter {
 public:
  virtual ~FragmentWriter() = default;
  virtual void Write(const Batch& batch, RowErrors& errors) = 0;
  // Writes what it still holds, and returns what the footer needs to know about this fragment.
  virtual std::string Finish() = 0;
};

struct PlacedFragment {
  int64_t offset = 0;  // In the finished file.
  int64_t size = 0;
  std::string summary;  // From FragmentWriter::Finish.
};

// A format bound to one target. A file is Header(), then fragments in row order, then Footer(), so the work of many
// attempts is joined without encoding anything twice. Immutable and thread-safe.
class FileEncoder {
 public:
  virtual ~FileEncoder() = default;

  // What FileFormat::open_encoder needs.
  virtual std::string state() const = 0;
  virtual std::string Header() const = 0;
  // Goes between two fragments that are not empty.
  virtual std::string Separator() const { return {}; }
  // The sink and the budget outlive the writer.
  virtual std::unique_ptr<FragmentWriter> Open(ByteSink& sink, MemoryBudget& memory) const = 0;
  virtual std::string Footer(std::span<const PlacedFragment> fragments) const = 0;
};

// One row of the table of formats. The encoder's entries are null where a format is only read.
struct FileFormat {
  std::string_view name;
  std::string_view extensions;  // "jsonl|ndjson"
  // A binary format takes no `encoding`, and applies `compression` itself, inside the file.
  bool binary = false;

  // Beyond the file connector's own options. The maps given below have been checked against these.
  std::span<const OptionSpec> read_options;
  std::span<const OptionSpec> write_options;

  // `declared` is the parsed `columns` option, less partition keys; `hints` are as in BindContext.
  std::unique_ptr<FileDecoder> (*bind_decoder)(const Option& read, const FileSet& files, const Schema& declared,
                                               std::span<const std::string> hints) = nullptr;
  std::unique_ptr<FileDecoder> (*open_decoder)(std::string_view state) = nullptr;
  std::unique_ptr<FileEncoder> (*bind_encoder)(const Option& write, const Schema& schema) = nullptr;
  std::unique_ptr<FileEncoder> (*open_encoder)(std::string_view state) = nullptr;
};

}  // namespace sluice
