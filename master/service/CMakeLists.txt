sluice_library(master_service USES scheduler store cache compile statistics commit registry net io log LINKS absl_strings sodium)
