sluice_library(worker_service USES agent exec shuffle net log)
