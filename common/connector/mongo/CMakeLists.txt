sluice_module(mongo HOT USES connector text LINKS mongoc-1.0 bson-1.0 simdutf)
target_include_directories(sluice_mongo_module SYSTEM PRIVATE ${SLUICE_PREFIX}/include/libbson-1.0 ${SLUICE_PREFIX}/include/libmongoc-1.0)
