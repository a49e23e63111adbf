sluice_library(base LINKS absl_strings xxhash)
target_link_libraries(sluice_base PUBLIC fmt)
