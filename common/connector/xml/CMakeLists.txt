sluice_library(xml HOT USES record LINKS utf8proc xml2)
target_include_directories(sluice_xml SYSTEM PUBLIC ${SLUICE_PREFIX}/include/libxml2)
