// What the services need from the machine: clocks, randomness, its size, and the signals that ask a process to stop.
#pragma once

#include <cstdint>
#include <string>

namespace sluice {

// Never jumps, whatever the wall clock does.
double SteadySeconds();
int64_t WallMicroseconds();

// Not zero.
uint64_t RandomNumber();
// Lower-case letters and digits.
std::string RandomName(size_t length);

// What this process may use, by its affinity and its cgroup.
int DefaultThreads();
// A share of the machine's memory or, if that is less, of the cgroup's.
int64_t DefaultMemoryBytes();

// Makes a folder, and those above it, for its owner alone.
void MakePrivateFolder(const std::string& path);
// Does what it can, and never throws.
void RemoveFolder(const std::string& path);

// A descriptor that one thread makes readable to wake another. Ring is safe in a signal handler.
class Bell {
 public:
  Bell();
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;
  ~Bell();

  void Ring() const;
  // Whether it has rung since the last call.
  bool Take() const;
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

// From the first call on, SIGINT or SIGTERM rings this bell, and a second signal ends the process.
const Bell& StopSignal();

}  // namespace sluice
