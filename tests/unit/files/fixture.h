// A temporary folder, and attempts that write lines of text to a target in it.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/connector/registry/registry.h"

namespace sluice {

inline constexpr const char* kStaging = "run_0";

using Settings = std::map<std::string, std::string>;
// The content of files, by relative path.
using Files = std::map<std::string, std::string>;

std::string ReadFile(const std::string& path);
// Without staging folders.
Files ReadTree(const std::string& folder);

// Writes rows of the columns `key` and `line`, where `key` is the line's first letter.
class TestAttempt {
 public:
  TestAttempt(const Target& target, Range range, MemoryBudget& memory);

  void Write(const std::vector<std::string>& lines);
  std::string Finish() { return writer_->Finish(); }

 private:
  RangeTracker range_;
  std::unique_ptr<Writer> writer_;
};

class FilesTest : public testing::Test {
 protected:
  FilesTest();
  ~FilesTest() override;

  std::string PathOf(const std::string& name) const { return folder_ + "/" + name; }
  void WriteFile(const std::string& name, const std::string& content) const;
  void Empty() const;

  std::shared_ptr<const Source> BindRead(const Settings& settings) const;
  // The target is prepared.
  std::shared_ptr<const Target> BindWrite(const Settings& settings) const;
  // Returns the receipt of one whole attempt.
  std::string Stage(const Target& target, Range range, const std::vector<std::string>& lines);

  std::string folder_;
  MemoryBudget memory_{1 << 30};
};

}  // namespace sluice
