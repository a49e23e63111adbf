sluice_library(parse USES activity registry collect sql LINKS yaml-cpp simdutf absl_strings)
