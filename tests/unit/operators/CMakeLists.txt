sluice_test(operators USES operators)
