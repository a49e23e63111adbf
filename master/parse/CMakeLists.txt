sluice_library(parse USES activity catalog registry collect sql LINKS yaml-cpp simdutf absl_strings)
