sluice_library(parquet HOT USES arrow LINKS parquet arrow snappy isal xxhash)
