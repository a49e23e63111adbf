sluice_library(data HOT USES base LINKS xxhash)
