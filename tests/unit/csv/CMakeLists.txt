sluice_test(csv USES csv LINKS hwy)
