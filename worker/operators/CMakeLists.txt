sluice_library(operators HOT USES plan expr text)
