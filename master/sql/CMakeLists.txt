sluice_library(sql USES activity series)
