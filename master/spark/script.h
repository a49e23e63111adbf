// A workflow as a script for spark-sql: a view for each activity, and a folder of Parquet for each target.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/activity/workflow.h"
#include "master/compile/compile.h"

namespace sluice::spark {

// Who reads the sources other than plain Parquet.
enum class Parsing : uint8_t {
  kBySpark,   // The script stands alone. Sources that Spark has no reader for are refused.
  kBySluice,  // The script reads copies, which the caller makes first.
};

struct Input {
  NodeId read = 0;
  Layout columns;    // Of the copy, under the script's names.
  std::string copy;  // A Parquet file in the script's folder; empty if Spark reads the source itself.
};

struct Result {
  NodeId write = 0;
  WriteSpec spec;
  std::string folder;  // In the script's folder. Its columns match the target's by place, and its parts are in order.
};

struct Script {
  Workflow workflow;  // As optimised.
  std::string folder;
  std::string text;
  std::vector<Input> inputs;
  std::vector<Result> results;
};

// `folder` is absolute. Throws a usage Error that lists whatever Spark cannot do as sluice does.
Script CompileScript(const Submission& submission, const CompileContext& context, const std::string& folder,
                     Parsing parsing);

}  // namespace sluice::spark
