sluice_library(database HOT USES connector LINKS absl_strings simdutf)
