sluice_library(worker_cache HOT USES operators io log)
