sluice_library(registry USES arrow collect csv file html json mysql parquet postgres series sqlite xml)
