sluice_library(parquet HOT USES typed LINKS hwy isal snappy xxhash)
