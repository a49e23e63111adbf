// The sockets over which workers pull exchange outputs and cached rows from each other. They are apart from the
// master's, so that data never holds up a heartbeat.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "common/net/socket.h"
#include "worker/cache/cache_folder.h"
#include "worker/shuffle/shuffle.h"

namespace sluice {

// The kinds of request.
inline constexpr std::string_view kShuffleRequest = "shuffle";
inline constexpr std::string_view kCacheRequest = "cached rows";

// Answers other workers, on a thread of its own.
class ShuffleServer {
 public:
  ShuffleServer(Network& network, const Address& address, ShuffleStore& store, const CacheFolder& cache);
  ~ShuffleServer();

  int port() const { return listener_.address().port; }

 private:
  void Serve();

  Listener listener_;
  ShuffleStore& store_;
  const CacheFolder& cache_;
  Bell stop_;
  std::thread thread_;
};

// Thread-safe. Asks other workers, who all hold the same key.
class ShuffleClient {
 public:
  ShuffleClient(Network& network, std::string public_key) : network_(network), public_key_(std::move(public_key)) {}

  // Throws a transient Error if no answer comes in time, or once `cancelled` is set.
  std::string Ask(const std::string& address, std::string_view kind, const std::string& request, double seconds,
                  const std::atomic<bool>& cancelled);
  // Closes the connections that have not been used for a while.
  void CloseIdle();
  // Zero until enough has been fetched to tell.
  double bytes_per_second() const;

 private:
  struct Idle {
    std::unique_ptr<Line> line;
    double since = 0;
  };

  std::unique_ptr<Line> TakeLine(const std::string& address);

  Network& network_;
  const std::string public_key_;
  mutable std::mutex mutex_;
  std::multimap<std::string, Idle> idle_;
  double fetched_bytes_ = 0;
  double fetch_seconds_ = 0;
};

}  // namespace sluice
