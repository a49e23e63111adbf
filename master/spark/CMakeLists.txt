sluice_library(spark USES activity cache compile csv file net registry typed collect LINKS absl_strings)
