sluice_library(parquet HOT USES arrow LINKS parquet arrow hwy snappy isal xxhash)
