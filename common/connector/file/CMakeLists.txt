sluice_library(file USES connector expr io s3 text LINKS absl_strings)
