sluice_library(registry USES arrow collect csv file json parquet)
