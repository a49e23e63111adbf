sluice_test(cache USES cache)
