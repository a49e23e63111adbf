sluice_library(expr HOT USES text regex LINKS utf8proc simdjson simdutf absl_strings absl_time absl_time_zone crypto)
file(GLOB families CONFIGURE_DEPENDS functions/*.cpp)
target_sources(sluice_expr PRIVATE ${families})

# These run once for an expression, not once for a row.
set_source_files_properties(
  aggregates.cpp binder.cpp calls.cpp catalog.cpp coercion.cpp expr.cpp parser.cpp to_sql.cpp tokens.cpp type_syntax.cpp
  PROPERTIES COMPILE_OPTIONS -O1)
