sluice_library(simd USES base LINKS hwy)
