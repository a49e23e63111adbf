// Reads many files as one range of units, one after the other.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/connector/file/listing.h"

namespace sluice::files {

// Immutable and thread-safe. A file has a unit for each stored byte, and at least one. A file that cannot be split
// belongs to the range that holds its first unit. A position is the file's index, followed by the position within it.
class FileScan {
 public:
  // All arguments outlive it.
  FileScan(const Listing& listing, const FileFormat& format, const FileDecoder& decoder);

  int64_t units() const { return starts_.back(); }
  int64_t position_limit() const { return static_cast<int64_t>(files_.count()) << position_bits_; }

  // The source's fields are the decoder's, then the listing's keys.
  std::unique_ptr<Reader> Open(const ScanRequest& request, const ReadContext& context) const;
  std::vector<RowOrigin> Locate(std::span<const int64_t> positions) const;

 private:
  class RangeReader;

  bool IsSplittable(size_t file) const;
  size_t FileAt(int64_t unit) const;

  const Listing& listing_;
  const FileDecoder& decoder_;
  ListedFiles files_;
  std::vector<int64_t> starts_;  // Each file's first unit, then the end.
  std::vector<Column> keys_;     // A row for each file.
  int position_bits_;
};

}  // namespace sluice::files
