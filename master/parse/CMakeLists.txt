sluice_library(parse USES activity registry collect LINKS yaml-cpp simdutf absl_strings)
