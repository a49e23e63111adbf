sluice_library(exec HOT USES operators registry worker_cache)
