// The files of cached rows on one machine. The master decides which of them exist; this holds them to their limit.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "common/base/descriptor.h"

namespace sluice {

// What one worker asks of another's cache.
struct CacheRequest {
  std::string file;
  std::vector<Extent> extents;

  static auto Fields(auto& self) { return std::tie(self.file, self.extents); }
};

struct CacheReply {
  std::vector<std::string> pieces;
  std::string problem;

  static auto Fields(auto& self) { return std::tie(self.pieces, self.problem); }
};

// The most that one request may ask for, and so the largest block.
inline constexpr int64_t kMostCacheBlockBytes = 64 << 20;

// Thread-safe. Nothing is synced: after a power loss the checksums fail, and the rows are computed again.
class CacheFolder {
 public:
  CacheFolder(std::string path, int64_t limit_bytes) : path_(std::move(path)), limit_bytes_(limit_bytes) {}

  int64_t limit_bytes() const { return limit_bytes_; }
  std::string PathOf(const std::string& file) const;

  // Makes the folder, and measures what it holds. Call it before a run writes. A folder that fails has no room.
  void Prepare();
  // Counts bytes that are about to be written. False if they would pass the limit, or the disk is nearly full.
  bool TryTake(int64_t bytes);
  void RemoveAllBut(const std::function<bool(const std::string& file)>& keeps) const;

  // From an encoded CacheRequest to an encoded CacheReply. Safe on any bytes.
  std::string Serve(std::string_view request) const;

 private:
  const std::string path_;
  const int64_t limit_bytes_;
  std::atomic<int64_t> room_bytes_ = 0;
};

// What an attempt needs in order to use the cache.
struct CacheAccess {
  CacheFolder& folder;
  uint64_t holder = 0;  // This worker, as in CachePart.
  std::string address;
  // Sends a request to the folder at an address, and returns what its Serve gave.
  std::function<std::string(const std::string& address, const std::string& request)> ask;
};

}  // namespace sluice
