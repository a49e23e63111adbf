sluice_library(csv HOT USES connector io text LINKS hwy simdutf)
