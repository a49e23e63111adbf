sluice_library(io USES data LINKS absl_strings iconv isal zstd)
