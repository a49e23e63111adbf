sluice_module(regex HOT USES base LINKS re2)
