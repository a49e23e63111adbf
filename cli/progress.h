// Shows a running job on stderr.
#pragma once

#include <string>

#include "common/wire/status.h"

namespace sluice {

// A terminal gets a bar, which is wiped at the end. A log gets a line only when the job starts to wait for something.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void Show(const JobStatus& status);

 private:
  bool drawn_ = false;
  std::string last_message_;
};

}  // namespace sluice
