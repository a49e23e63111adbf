sluice_module(arrow HOT USES parquet net LINKS parquet arrow)
