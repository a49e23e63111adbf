# The MongoDB servers that the tests and benchmarks start on loopback. scripts/test installs them.
channels:
  - conda-forge
dependencies:
  - mongodb=8
