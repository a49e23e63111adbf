sluice_library(series USES connector)
