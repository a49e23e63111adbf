sluice_library(cli USES collect compile parse spark master_service web http worker_service net log simd wire LINKS utf8proc)
set_source_files_properties(command.cpp PROPERTIES COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")
