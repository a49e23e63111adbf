sluice_library(cache USES activity store wire io LINKS absl_strings sodium)
set_source_files_properties(signatures.cpp PROPERTIES COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")
