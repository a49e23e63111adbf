// What a client can ask of a master. Each request names its kind, and the type of its answer. It must be safe to
// repeat. The master lists them, with who may ask, in master/service/service.cpp.
#pragma once

#include <string_view>
#include <tuple>
#include <vector>

#include "common/plan/submission.h"
#include "common/wire/status.h"

namespace sluice {

inline constexpr size_t kJobIdLength = 12;

struct SubmitRequest {
  static constexpr std::string_view kKind = "submit";
  using Answer = JobId;

  JobId job;
  Submission submission;
  static auto Fields(auto& self) { return std::tie(self.job, self.submission); }
};

struct StatusRequest {
  static constexpr std::string_view kKind = "status";
  using Answer = JobStatus;

  JobId job;
  // Holds the answer back until the job ends, or for a fifth of a second; it is then a progress report.
  bool wait = false;
  static auto Fields(auto& self) { return std::tie(self.job, self.wait); }
};

struct CancelRequest {
  static constexpr std::string_view kKind = "cancel";
  using Answer = JobId;

  JobId job;
  static auto Fields(auto& self) { return std::tie(self.job); }
};

struct JobsRequest {
  static constexpr std::string_view kKind = "jobs";
  using Answer = std::vector<JobStatus>;

  static auto Fields(auto& /*self*/) { return std::tie(); }
};

struct WorkersRequest {
  static constexpr std::string_view kKind = "workers";
  using Answer = std::vector<WorkerStatus>;

  static auto Fields(auto& /*self*/) { return std::tie(); }
};

struct CacheListRequest {
  static constexpr std::string_view kKind = "cache";
  using Answer = std::vector<CacheEntryStatus>;

  static auto Fields(auto& /*self*/) { return std::tie(); }
};

struct CacheClearRequest {
  static constexpr std::string_view kKind = "clear cache";
  using Answer = int64_t;  // The entries that there were.

  static auto Fields(auto& /*self*/) { return std::tie(); }
};

// Where a master serves its status page.
struct PageLocation {
  std::string scheme;  // Empty if it has none.
  std::string host;
  int32_t port = 0;
  static auto Fields(auto& self) { return std::tie(self.scheme, self.host, self.port); }
};

// For a token with which the page sees what the caller's key may see.
struct SignInRequest {
  static constexpr std::string_view kKind = "sign in";
  struct Answer {
    std::string token;
    PageLocation page;
    static auto Fields(auto& self) { return std::tie(self.token, self.page); }
  };

  double valid_seconds = 0;
  static auto Fields(auto& self) { return std::tie(self.valid_seconds); }
};

struct CursorsRequest {
  static constexpr std::string_view kKind = "cursors";
  using Answer = std::map<std::string, Cursor>;

  static auto Fields(auto& /*self*/) { return std::tie(); }
};

struct SetCursorRequest {
  static constexpr std::string_view kKind = "set cursor";
  using Answer = std::string;  // The cursor's name.

  std::string cursor;
  std::optional<std::string> value;
  static auto Fields(auto& self) { return std::tie(self.cursor, self.value); }
};

}  // namespace sluice
