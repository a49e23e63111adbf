add_library(sanitizer_options OBJECT EXCLUDE_FROM_ALL options.cpp)
target_compile_definitions(sanitizer_options PRIVATE SLUICE_BUILD="${PROJECT_BINARY_DIR}")
