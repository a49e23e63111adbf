sluice_library(registry USES arrow collect csv file parquet)
