sluice_library(base LINKS absl_strings)
target_link_libraries(sluice_base PUBLIC fmt)
