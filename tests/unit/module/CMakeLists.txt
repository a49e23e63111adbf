sluice_test(module USES registry)
# Modules are looked for beside the program.
set_target_properties(module_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
