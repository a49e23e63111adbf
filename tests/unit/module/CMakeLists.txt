sluice_test(module USES registry)
# Modules are looked for beside the program.
set_target_properties(module_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The module calls parts of these libraries that the test itself does not.
set_target_properties(module_test PROPERTIES LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,sluice_net,sluice_parquet")
