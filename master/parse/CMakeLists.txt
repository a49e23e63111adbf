sluice_library(parse USES activity catalog registry collect sql regex LINKS yaml-cpp simdutf absl_strings)
