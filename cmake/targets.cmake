# Every folder is one library that names what it may use, so a wrong dependency fails to link.
#
#   sluice_library(NAME [HOT] [USES other libraries...] [LINKS outside libraries...])
#
# HOT marks code that runs for every row. The rest is built with less optimisation, which keeps the build short.
function(sluice_library name)
  cmake_parse_arguments(ARG "HOT" "" "USES;LINKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM ARG_USES PREPEND sluice_)
  if(NOT sources)
    add_library(sluice_${name} INTERFACE)
    target_link_libraries(sluice_${name} INTERFACE ${ARG_USES})
    return()
  endif()
  add_library(sluice_${name} STATIC ${sources})
  target_link_libraries(sluice_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LINKS})
  if(ARG_HOT)
    sluice_optimize(sluice_${name})
  endif()
endfunction()

# The same for a folder whose outside libraries are slow to load. Its sources become sluice_NAME.so beside the program,
# which opens it on first use (common/base/module.h) and supplies the libraries that it USES.
function(sluice_module name)
  cmake_parse_arguments(ARG "HOT" "" "USES;LINKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM ARG_USES PREPEND sluice_)
  set(module sluice_${name}_module)
  add_library(${module} MODULE ${sources})
  set_target_properties(${module} PROPERTIES PREFIX "" OUTPUT_NAME sluice_${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_compile_options(${module} PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
  target_link_libraries(${module} PRIVATE ${ARG_LINKS} fmt)
  if(ARG_HOT)
    sluice_optimize(${module})
  endif()
  add_library(sluice_${name} INTERFACE)
  target_link_libraries(sluice_${name} INTERFACE ${ARG_USES})
  target_link_options(sluice_${name} INTERFACE LINKER:--export-dynamic)
  add_dependencies(sluice_${name} ${module})
  install(TARGETS ${module} DESTINATION libexec/sluice OPTIONAL)  # Built only if the program uses it.
endfunction()

function(sluice_optimize target)
  target_compile_options(${target} PRIVATE -O2 $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
endfunction()

# Adds every folder below the given ones that has a CMakeLists.txt.
function(sluice_add_folders)
  foreach(root IN LISTS ARGN)
    file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${root}/CMakeLists.txt)
    foreach(list IN LISTS lists)
      cmake_path(GET list PARENT_PATH folder)
      add_subdirectory(${folder})
    endforeach()
  endforeach()
endfunction()

# One GoogleTest program from the .cpp files of a folder under tests/unit.
function(sluice_test name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM ARG_USES PREPEND sluice_)
  add_executable(${name}_test EXCLUDE_FROM_ALL ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
  target_link_libraries(${name}_test PRIVATE ${ARG_USES} ${ARG_LINKS} gtest_main gtest)
  add_dependencies(unit_tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()
