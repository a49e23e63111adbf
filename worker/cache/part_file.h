// The file of a CachePart: blocks of rows, each column serialised and checksummed by itself, and then their index.
#pragma once

#include <memory>
#include <optional>

#include "common/plan/plan.h"
#include "worker/cache/cache_folder.h"
#include "worker/operators/batches.h"

namespace sluice {

struct CacheBlock {
  int64_t rows = 0;
  std::vector<Extent> columns;

  static auto Fields(auto& self) { return std::tie(self.rows, self.columns); }
};

// For one thread. A job does not depend on its cache, so where there is no room or the disk fails, this only gives up.
class PartWriter {
 public:
  PartWriter(const CacheAccess& cache, const std::string& file);

  void Write(const Batch& batch);
  bool has_given_up() const { return has_given_up_; }
  // Nothing if it has given up.
  std::optional<CachePart> Finish();

 private:
  void WriteBlock(const Batch& batch);
  Extent Append(std::string_view bytes);
  void Flush();

  CacheFolder& folder_;
  CachePart part_;
  exec::BatchBuilder small_batches_;
  std::vector<CacheBlock> blocks_;
  std::string unwritten_;
  Descriptor file_;
  int64_t written_bytes_ = 0;
  bool has_given_up_ = false;
};

// A part is gone, damaged or out of reach. The job starts over without its entry.
class CacheLost : public Error {
 public:
  CacheLost(const std::string& message, std::string entry)
      : Error(ErrorKind::kFailed, message), entry_(std::move(entry)) {}
  const std::string& entry() const { return entry_; }

 private:
  std::string entry_;
};

// For a scan that has `cached`. Reads only the columns that are loaded. The arguments outlive the reader.
std::unique_ptr<Reader> OpenCacheReader(const ScanInput& scan, const CacheAccess& cache, RangeTracker& range);

}  // namespace sluice
