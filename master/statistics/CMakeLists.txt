sluice_library(statistics HOT USES optimizer)
