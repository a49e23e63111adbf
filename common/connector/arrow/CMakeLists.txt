sluice_module(arrow HOT USES parquet LINKS parquet arrow)
