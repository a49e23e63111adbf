#include "common/simd/cap.h"

#include <hwy/targets.h>

#include <cstdlib>

#include "common/base/error.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

// What each library calls one instruction set.
struct Cap {
  std::string_view name;
  int64_t highway;
  const char* simdjson;  // And simdutf.
  const char* arrow;
};

constexpr Cap kCaps[] = {{"avx2", HWY_AVX2, "haswell", "AVX2"}, {"baseline", HWY_SSE2, "fallback", "NONE"}};

}  // namespace

void CapInstructionSet() {
  const char* wanted = std::getenv("SLUICE_SIMD");
  if (wanted == nullptr || *wanted == '\0' || EqualsIgnoreCase(wanted, "avx512")) return;
  for (const Cap& cap : kCaps) {
    if (!EqualsIgnoreCase(wanted, cap.name)) continue;
    // The other libraries can only be forced, which a processor without the instructions would not survive.
    if ((hwy::SupportedTargets() & cap.highway) == 0) return;
    // Highway numbers its targets from the best.
    hwy::DisableTargets(cap.highway - 1);
    setenv("SIMDJSON_FORCE_IMPLEMENTATION", cap.simdjson, 1);
    setenv("SIMDUTF_FORCE_IMPLEMENTATION", cap.simdjson, 1);
    setenv("ARROW_USER_SIMD_LEVEL", cap.arrow, 1);
    return;
  }
  Throw(ErrorKind::kUsage, "SLUICE_SIMD is {}; set it to avx512, avx2 or baseline", Quoted(wanted));
}

}  // namespace sluice
