sluice_test(simulator USES scheduler agent)
