sluice_library(base LINKS absl_strings isal xxhash ${CMAKE_DL_LIBS})
target_link_libraries(sluice_base PUBLIC fmt)
