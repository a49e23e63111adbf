# Only scripts/fuzz builds these, but every build has their compile commands, for clang-tidy.
add_library(fuzz_support STATIC EXCLUDE_FROM_ALL files.cpp folder.cpp)
target_link_libraries(fuzz_support PUBLIC sluice_compile)

foreach(name IN ITEMS csv sql workflow message json parquet)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  # Beside the modules.
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
