// The files of a source, as they were when it was bound.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "common/connector/file/options.h"
#include "common/connector/file/partition_names.h"

namespace sluice::files {

struct ListedFile {
  FileEntry entry;
  Compression compression = Compression::kNone;
  std::vector<PartitionValue> key_values;  // As in Listing::keys.

  static auto Fields(auto& self) { return std::tie(self.entry, self.compression, self.key_values); }
};

struct Listing {
  std::string description;
  std::string host;  // Where it was made.
  std::optional<S3Settings> s3;
  std::string format;
  std::string encoding;  // Empty for UTF-8.
  std::vector<ListedFile> files;
  Schema keys;                // Of key=value folders.
  int64_t skipped_files = 0;  // Those in a folder that are of another kind.
  std::string skipped_example;

  static auto Fields(auto& self) {
    return std::tie(self.description, self.host, self.s3, self.format, self.encoding, self.files, self.keys,
                    self.skipped_files, self.skipped_example);
  }
};

// Checks the options of a `read` in map form, and lists its files. The keys' types are those that lose nothing.
Listing ListInputs(const Option& read, const BindContext& context, FormatTable formats);

// One row for each file. Throws if a folder's value is not of the key's type.
Column KeyColumn(const Listing& listing, size_t key);

class ListedFiles : public FileSet {
 public:
  // Both outlive it.
  ListedFiles(const Listing& listing, const FileFormat& format);

  size_t count() const override { return listing_.files.size(); }
  std::unique_ptr<InputFile> Open(size_t index) const override;

 private:
  void CheckSeenFromHere(const FileEntry& entry) const;

  const Listing& listing_;
  const FileFormat& format_;
  std::shared_ptr<const FileStore> store_;
};

}  // namespace sluice::files
