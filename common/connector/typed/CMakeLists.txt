sluice_library(typed HOT USES connector io LINKS simdutf)
