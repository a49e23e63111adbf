sluice_test(files USES registry)
