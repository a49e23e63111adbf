sluice_library(io USES data)
