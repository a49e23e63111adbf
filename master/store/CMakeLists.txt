# Static, since binding the shared library's symbols would add milliseconds to every start.
sluice_library(store USES connector net io LINKS :librocksdb.a snappy lz4 z zstd sodium)
