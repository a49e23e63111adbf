// Limits the instruction set that run-time dispatch may choose, to measure as on an older processor.
#pragma once

namespace sluice {

// Applies SLUICE_SIMD (avx512, avx2 or baseline), if it is set, to our kernels, simdjson, simdutf and Arrow.
// Call it before any thread starts. Throws a usage Error for another value.
void CapInstructionSet();

}  // namespace sluice
