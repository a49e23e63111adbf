sluice_library(json HOT USES record io LINKS simdutf)
