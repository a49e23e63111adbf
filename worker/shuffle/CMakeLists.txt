sluice_library(shuffle HOT USES plan)
