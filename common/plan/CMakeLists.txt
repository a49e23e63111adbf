sluice_library(plan USES connector)
