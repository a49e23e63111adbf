#include "common/net/system.h"

#include <sched.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <vector>

#include "common/base/error.h"

namespace sluice {
namespace {

// The rest is for the page cache, and for memory that the budget does not count.
constexpr double kDefaultMemoryShare = 0.6;

const Bell* stop_bell = nullptr;

void OnStopSignal(int /*signal*/) {
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
  stop_bell->Ring();
}

timespec ReadClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time;
}

// This process's cgroup (version 2), and those above it: a limit on any of them applies.
std::vector<std::string> CgroupFolders() {
  std::vector<std::string> folders{"/sys/fs/cgroup"};
  std::ifstream list("/proc/self/cgroup");
  for (std::string line; std::getline(list, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string path = line.substr(3); path.size() > 1; path.resize(path.rfind('/'))) {
      folders.push_back("/sys/fs/cgroup" + path);
    }
  }
  return folders;
}

// The numbers that a file starts with; none for "max", or a missing file.
std::vector<double> NumbersIn(const std::string& path) {
  std::vector<double> numbers;
  std::ifstream file(path);
  for (double number = 0; file >> number;) numbers.push_back(number);
  return numbers;
}

}  // namespace

double SteadySeconds() {
  const timespec time = ReadClock(CLOCK_MONOTONIC);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

int64_t WallMicroseconds() {
  const timespec time = ReadClock(CLOCK_REALTIME);
  return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
}

uint64_t RandomNumber() {
  uint64_t number = 0;
  while (number == 0) {
    if (getrandom(&number, sizeof(number), 0) < 0 && errno != EINTR)
      ThrowErrno(ErrorKind::kFailed, "get", "randomness");
  }
  return number;
}

std::string RandomName(size_t length) {
  constexpr std::string_view kSigns = "0123456789abcdefghjkmnpqrstvwxyz";
  std::string name;
  while (name.size() < length) name += kSigns[RandomNumber() % kSigns.size()];
  return name;
}

int DefaultThreads() {
  cpu_set_t cores;
  double count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
  for (const std::string& folder : CgroupFolders()) {
    const std::vector<double> quota = NumbersIn(folder + "/cpu.max");
    if (quota.size() == 2) count = std::min(count, std::ceil(quota[0] / quota[1]));
  }
  return std::max(1, static_cast<int>(count));
}

int64_t DefaultMemoryBytes() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  std::vector<std::string> limits{"/sys/fs/cgroup/memory/memory.limit_in_bytes"};  // Version 1.
  for (const std::string& folder : CgroupFolders()) limits.push_back(folder + "/memory.max");
  for (const std::string& path : limits) {
    for (const double limit : NumbersIn(path)) bytes = std::min(bytes, limit);
  }
  return static_cast<int64_t>(bytes * kDefaultMemoryShare);
}

void MakePrivateFolder(const std::string& path) {
  for (size_t end = path.find('/', 1);; end = path.find('/', end + 1)) {
    const std::string part = path.substr(0, end);
    if (mkdir(part.c_str(), S_IRWXU) != 0 && errno != EEXIST) ThrowErrno(ErrorKind::kFailed, "make the folder", part);
    if (end == std::string::npos) return;
  }
}

void RemoveFolder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Bell::Bell() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (descriptor_ < 0) ThrowErrno(ErrorKind::kTransient, "make", "an event descriptor");
}

Bell::~Bell() { close(descriptor_); }

void Bell::Ring() const { eventfd_write(descriptor_, 1); }

bool Bell::Take() const {
  eventfd_t rings = 0;
  return eventfd_read(descriptor_, &rings) == 0;
}

const Bell& StopSignal() {
  static const Bell* const bell = [] {
    stop_bell = new Bell;
    struct sigaction action{};
    action.sa_handler = OnStopSignal;
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    return stop_bell;
  }();
  return *bell;
}

}  // namespace sluice
