sluice_library(wire USES plan)
