sluice_module(postgres HOT USES database LINKS pq absl_strings)
