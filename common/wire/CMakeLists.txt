set(generated ${CMAKE_CURRENT_BINARY_DIR}/protocol.capnp)
add_custom_command(
  OUTPUT ${generated}.h ${generated}.c++
  COMMAND ${SLUICE_PREFIX}/bin/capnp compile -I${SLUICE_PREFIX}/include --src-prefix=${CMAKE_CURRENT_SOURCE_DIR}
          -o${SLUICE_PREFIX}/bin/capnpc-c++:${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/protocol.capnp
  DEPENDS protocol.capnp)

sluice_library(wire USES plan LINKS :libcapnp.a :libkj.a)
target_sources(sluice_wire PRIVATE ${generated}.h ${generated}.c++)
target_include_directories(sluice_wire SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
