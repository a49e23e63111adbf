// From a submission to a plan: parse, bind, optimise, and cut into stages. Reads inputs, so it may be slow.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/plan/attempt.h"
#include "common/plan/plan.h"
#include "common/plan/submission.h"
#include "master/compile/workflow_maker.h"

namespace sluice {

struct Rights;

// What earlier tries of the same job have found out.
struct Lessons {
  std::map<std::string, std::vector<std::string>> hints;  // By PlannedSource::dataset, from SchemaOutgrown.
  bool broadcast_outgrown = false;                        // An exchange passed its max_bytes.
  std::vector<std::string> lost_entries;                  // Of the cache.

  static auto Fields(auto& self) { return std::tie(self.hints, self.broadcast_outgrown, self.lost_entries); }
};

struct CompileContext {
  int64_t now_microseconds = 0;  // The job's one now().
  int workers = 1;               // Processes.
  int slots = 1;                 // Threads in all of them.
  int64_t memory_bytes = 0;      // Of the smallest worker.
  Lessons lessons;
  // Reads a record of the master's store; may be empty.
  std::function<std::optional<std::string>(const std::string& key)> read_record;
  WorkflowMaker make_workflow;  // Usually empty.

  // The workers that may hold cached rows, as in CachePart, with their speeds: 0 for one that cannot be used now.
  std::map<uint64_t, double> holders;
  int64_t cache_bytes = 0;  // What they can hold together.
  // Makes a plan read from the cache and fill it; may be empty.
  std::function<void(const Workflow& optimized, Plan& plan)> use_cache;
};

// The workflow as it is written.
Workflow BindWorkflow(const Submission& submission, const CompileContext& context, const Rights& rights);

// Throws a usage Error whose message lists every mistake found.
Plan Compile(const Submission& submission, const CompileContext& context, const Rights& rights);

}  // namespace sluice
