sluice_library(cli USES plan LINKS utf8proc)
set_source_files_properties(command.cpp PROPERTIES COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")
