// How an attempt sends and receives rows, wherever they are kept.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "common/base/error.h"
#include "common/plan/plan.h"

namespace sluice {

// One attempt's output to one exchange. For one thread. Destroyed before Finish, it leaves nothing.
class ExchangeWriter {
 public:
  virtual ~ExchangeWriter() = default;
  // Keeps the batch, in memory or on disk, so it must own its bytes and should not be tiny.
  virtual void Add(uint32_t bucket, Batch batch) = 0;
  // Returns the bytes in each bucket.
  virtual std::vector<int64_t> Finish() = 0;
  // Of the batches that did not fit in memory.
  virtual int64_t disk_bytes() const = 0;
};

// The output of a producing attempt cannot be had, or fails its checksum.
class InputLost : public Error {
 public:
  InputLost(const std::string& message, uint64_t attempt) : Error(ErrorKind::kTransient, message), attempt_(attempt) {}
  uint64_t attempt() const { return attempt_; }

 private:
  uint64_t attempt_;
};

// Made for one attempt.
class ExchangeIo {
 public:
  virtual ~ExchangeIo() = default;
  virtual std::unique_ptr<ExchangeWriter> OpenWriter(ExchangeId exchange) = 0;
  // Passes a bucket's batches, in their producers' order, until `take` returns false. May be called again.
  virtual void Read(ExchangeId exchange, uint32_t bucket, const std::function<bool(const Batch&)>& take) = 0;
};

}  // namespace sluice
