sluice_library(connector USES expr)
