sluice_library(expr HOT USES text)
