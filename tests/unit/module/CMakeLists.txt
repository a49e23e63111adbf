sluice_test(module USES registry)
# The module calls parts of these libraries that the test itself does not.
set_target_properties(module_test PROPERTIES LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,sluice_net,sluice_parquet")
