sluice_module(mysql HOT USES database LINKS ${SLUICE_PREFIX}/lib/mariadb/libmariadb.so absl_strings)
