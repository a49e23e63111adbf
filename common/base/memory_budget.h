// The one memory limit of a process, shared by operators, shuffle and writers.
#pragma once

#include <atomic>
#include <cstdint>

namespace sluice {

// Thread-safe. Holders of large memory count it here through a Reservation, and spill or flush when refused.
class MemoryBudget {
 public:
  explicit MemoryBudget(int64_t limit_bytes) : limit_bytes_(limit_bytes) {}

  int64_t limit_bytes() const { return limit_bytes_; }
  int64_t used_bytes() const { return used_bytes_.load(std::memory_order_relaxed); }

 private:
  friend class Reservation;

  int64_t limit_bytes_;
  std::atomic<int64_t> used_bytes_ = 0;
};

// One holder's share of a budget, given back on destruction. Not thread-safe.
class Reservation {
 public:
  explicit Reservation(MemoryBudget& budget) : budget_(budget) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { Resize(0); }

  // Changes nothing and returns false if growing would pass the limit.
  bool TryResize(int64_t bytes) {
    const int64_t before = bytes_;
    Resize(bytes);
    if (bytes <= before || budget_.used_bytes() <= budget_.limit_bytes()) return true;
    Resize(before);
    return false;
  }

  // For memory that the holder cannot do without.
  void Resize(int64_t bytes) {
    budget_.used_bytes_.fetch_add(bytes - bytes_, std::memory_order_relaxed);
    bytes_ = bytes;
  }

  int64_t bytes() const { return bytes_; }

 private:
  MemoryBudget& budget_;
  int64_t bytes_ = 0;
};

}  // namespace sluice
