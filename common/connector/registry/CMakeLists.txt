sluice_library(registry USES arrow collect csv file html json mongo mysql parquet postgres series sqlite xml)
