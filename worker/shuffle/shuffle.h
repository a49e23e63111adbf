// Exchange outputs: kept on the worker that made them, and pulled from there by whoever needs them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/memory_budget.h"
#include "common/plan/plan.h"
#include "worker/exec/exchange_io.h"

namespace sluice {

// Thread-safe. An output stays in memory while the budget allows, and otherwise goes to one indexed, checksummed file.
// The workers of one process share a store, so that their data moves by pointer.
class ShuffleStore {
 public:
  ShuffleStore(MemoryBudget& memory, std::string scratch_folder);
  ~ShuffleStore();

  std::unique_ptr<ExchangeWriter> OpenWriter(const std::string& run, uint64_t attempt, ExchangeId exchange,
                                             uint32_t buckets);

  // The answer to another worker's request, as made by OpenExchangeIo. Safe on any bytes, and of bounded size.
  std::string Serve(std::string_view request);

  void DropAttempt(const std::string& run, uint64_t attempt);
  void DropExchange(const std::string& run, ExchangeId exchange);
  void DropRun(const std::string& run);

  struct State;
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

struct Producer {
  uint64_t attempt = 0;
  std::string address;  // Of its worker's shuffle socket; empty if the output is in this process's store.
};

// Sends a request to the store at an address and returns what its Serve gave. Throws an Error if none comes in time.
using AskPeer = std::function<std::string(const std::string& address, const std::string& request)>;

// `producers` lists, for each exchange that the attempt reads, its accepted attempts by stage and then range. Buckets
// are fetched ahead, on other threads, up to the end of `range`; the destructor waits for those calls of `ask`.
std::unique_ptr<ExchangeIo> OpenExchangeIo(ShuffleStore& store, const Plan& plan, std::string run, uint64_t attempt,
                                           const RangeTracker& range,
                                           std::map<ExchangeId, std::vector<Producer>> producers, AskPeer ask);

}  // namespace sluice
