sluice_library(parse USES activity catalog registry collect sql LINKS yaml-cpp re2 simdutf absl_strings)
