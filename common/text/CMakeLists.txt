sluice_library(text HOT USES data LINKS hwy simdutf)
