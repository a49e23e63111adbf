sluice_library(activity USES plan LINKS absl_strings)
