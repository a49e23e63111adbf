#include <gtest/gtest.h>

#include <thread>

#include "common/connector/registry/registry.h"

namespace sluice {
namespace {

// Each thread gets the stack of the one before it, and has Arrow describe a nested column.
TEST(ModuleTest, OutlivesTheThreadThatFirstUsedIt) {
  for (int turn = 0; turn < 3; ++turn) {
    std::thread([] {
      const Schema schema{{"numbers", Type::List(TypeKind::kInt)}};
      const auto target = BindTarget({.text = "numbers.parquet"}, schema, {testing::TempDir()});
      EXPECT_TRUE(target->Describe().ends_with("/numbers.parquet"));
    }).join();
  }
}

}  // namespace
}  // namespace sluice
