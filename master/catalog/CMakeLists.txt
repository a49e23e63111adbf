sluice_library(catalog HOT USES store wire registry)
