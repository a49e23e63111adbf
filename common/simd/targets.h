// Goes before Highway's headers. Each target costs compile time, and these gain nothing over their neighbours, or have
// no fixed vector size. What is left on x86 is SSE2, AVX2 and AVX-512 from Ice Lake and Zen 4 on.
#pragma once

#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | HWY_RVV)
