sluice_library(compile USES parse planner statistics store)
