sluice_library(store USES net io LINKS rocksdb)
