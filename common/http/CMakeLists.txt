sluice_module(http USES net log LINKS prometheus-cpp-core ssl crypto)
