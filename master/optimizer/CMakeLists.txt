sluice_library(optimizer HOT USES activity)
file(GLOB transitions CONFIGURE_DEPENDS transitions/*.cpp)
target_sources(sluice_optimizer PRIVATE ${transitions})
