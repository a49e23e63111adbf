sluice_library(html USES xml LINKS simdutf xml2)
