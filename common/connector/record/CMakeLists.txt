sluice_library(record HOT USES connector io text LINKS utf8proc)
