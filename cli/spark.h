// Running a workflow on Spark.
#pragma once

#include <string>

#include "cli/job_options.h"

namespace sluice {

struct SparkOptions {
  std::string master;
  std::string folder;

  void Declare(const Command& command);
  bool given() const { return !master.empty() || !folder.empty(); }
};

// Three jobs in turn: an embedded one copies the inputs that Spark would read otherwise than sluice, Spark computes,
// and another embedded one publishes. The status is that of them all.
JobStatus RunOnSpark(const Submission& submission, const JobOptions& job, const SparkOptions& options);

}  // namespace sluice
