sluice_library(collect USES connector)
