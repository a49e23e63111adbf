sluice_library(data HOT USES base)
