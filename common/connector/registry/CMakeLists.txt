sluice_library(registry USES arrow collect csv file html json parquet xml)
