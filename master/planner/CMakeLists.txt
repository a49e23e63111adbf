sluice_library(planner USES activity)
