sluice_library(arrow HOT USES connector io LINKS arrow simdutf)
