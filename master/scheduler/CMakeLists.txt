sluice_library(scheduler USES wire)
