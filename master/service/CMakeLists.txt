sluice_library(master_service USES scheduler store compile statistics commit registry net io log LINKS absl_strings sodium)
