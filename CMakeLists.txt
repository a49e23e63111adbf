cmake_minimum_required(VERSION 3.28)
project(sluice VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(SLUICE_PREFIX "$ENV{CONDA_PREFIX}" CACHE PATH "The conda environment that holds the libraries")
set(SLUICE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

list(APPEND CMAKE_PREFIX_PATH ${SLUICE_PREFIX})
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${SLUICE_PREFIX}/include)
link_directories(${SLUICE_PREFIX}/lib)
# A path of its own for the build would be padded with an empty entry, which means the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH ${SLUICE_PREFIX}/lib)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Fused multiply-add would make results depend on the processor.
add_compile_options(-O1 -ffp-contract=off -Wall -Wextra -Werror -Wno-missing-field-initializers)
add_compile_definitions(FMT_SHARED NDEBUG)
add_link_options(LINKER:--as-needed)
if(SLUICE_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()

include(cmake/targets.cmake)
enable_testing()
add_custom_target(unit_tests)
sluice_add_folders(common master worker cli tests bench)

add_executable(sluice main.cpp)
target_link_libraries(sluice PRIVATE sluice_cli mimalloc ${sanitizer_options})

include(cmake/install.cmake)
