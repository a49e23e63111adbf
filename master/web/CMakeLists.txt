# The files of page/ become string constants of the program.
foreach(name IN ITEMS index.html page.css page.js elements.js job.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  file(READ page/${name} content)
  string(APPEND rows "{\"${name}\", R\"page(${content})page\"},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.inc CONTENT "@rows@" @ONLY)

sluice_library(web USES master_service http LINKS absl_strings)
target_include_directories(sluice_web PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
