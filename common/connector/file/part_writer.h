// Stages one attempt's rows for a folder target, in one file however many partitions there are.
#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "common/base/descriptor.h"
#include "common/connector/file/output.h"

namespace sluice::files {

// A fragment in a staged file. Its summary follows it there.
struct PartitionFragment {
  std::string folder;  // "year=2024/month=1"
  int64_t offset = 0;
  int64_t size = 0;
  int64_t plain_size = 0;
  int64_t summary_size = 0;

  static auto Fields(auto& self) {
    return std::tie(self.folder, self.offset, self.size, self.plain_size, self.summary_size);
  }
};

// Names the staged file PartName(stamp.id). Without partitions, that is a finished part.
struct PartReceipt {
  Stamp stamp;
  int64_t size = 0;             // 0 if there were no rows, and so no file.
  std::vector<Extent> indexes;  // Each holds an encoded vector of PartitionFragment.

  static auto Fields(auto& self) { return std::tie(self.stamp, self.size, self.indexes); }
};

// The target outlives the result, whose receipt is an encoded PartReceipt.
std::unique_ptr<Writer> OpenPartWriter(const StagedTarget& target, const WriteContext& context);

}  // namespace sluice::files
