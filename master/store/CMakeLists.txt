sluice_library(store USES net LINKS rocksdb)
