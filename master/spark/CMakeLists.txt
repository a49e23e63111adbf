sluice_library(spark USES activity compile csv file net registry typed collect LINKS absl_strings)
