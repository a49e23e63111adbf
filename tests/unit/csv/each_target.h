// Runs a test once for each instruction set that is both compiled in and on this processor.
#pragma once

#include "common/simd/targets.h"
// After the choice of targets.
#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace sluice {

class OnEachTarget : public testing::TestWithParam<int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

inline auto AllTargets() { return testing::ValuesIn(hwy::SupportedAndGeneratedTargets()); }

inline std::string NameOfTarget(const testing::TestParamInfo<int64_t>& target) { return hwy::TargetName(target.param); }

}  // namespace sluice
