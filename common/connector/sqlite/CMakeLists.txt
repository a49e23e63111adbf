sluice_module(sqlite HOT USES database LINKS sqlite3)
