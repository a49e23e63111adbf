# The conda package: rattler-build build --recipe packaging/recipe.yaml --channel conda-forge
package:
  name: sluice
  version: 0.1.0

source:
  path: ..

build:
  number: 0
  skip: not linux
  script:
    # The project chooses its own optimisation, and picks instructions at run time.
    - unset CPPFLAGS CXXFLAGS
    - cmake -S . -B build-package -G Ninja -DSLUICE_PREFIX="$PREFIX" -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_LINKER_TYPE=MOLD
    - cmake --build build-package --parallel "$CPU_COUNT" --target sluice
    - cmake --install build-package

requirements:
  build:
    - gxx_linux-64 14.*
    - cmake 4.*
    - ninja 1.*
    - mold
  # Those of environment.yml. Most add what they need at run time.
  host:
    - capnproto 1.5.*
    - cli11 2.*
    - cpp-httplib 0.43.*
    - cppzmq 4.11.*
    - fast_float 8.*
    - fmt 12.*
    - isa-l 2.*
    - libabseil
    - libarrow 25.*
    - libhwy 1.4.*
    - libmongoc 1.23.*
    - libparquet 25.*
    - libpq
    - libsodium 1.*
    - libsqlite 3.*
    - libutf8proc 2.*
    - libxml2-devel 2.15.*
    - mariadb-connector-c 3.*
    - mimalloc 3.*
    - nlohmann_json 3.*
    - prometheus-cpp 1.*
    - re2
    - rocksdb 11.8.*
    - simdjson 4.*
    - simdutf 8.*
    - snappy 1.2.*
    - spdlog 1.17.*
    - xxhash 0.8.*
    - yaml-cpp 0.8.*
    - zeromq 4.3.*
    - zstd 1.5.*
    - libiconv
    - lz4-c
    - openssl
    - zlib
  run:
    - mariadb-connector-c 3.*
    - tzdata

tests:
  - script:
      - sluice run "$PREFIX/share/sluice/workflows/sales/sales.yaml" -p out="$PWD/out" --state state
      - cmp out/revenue.csv "$PREFIX/share/sluice/workflows/sales/expected/revenue.csv"

about:
  summary: A distributed ETL engine
