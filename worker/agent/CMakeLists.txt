sluice_library(agent USES wire)
