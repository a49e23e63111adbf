# The MongoDB servers that the tests start on loopback, and a client. scripts/test installs them.
channels:
  - conda-forge
dependencies:
  - mongodb=8
  - python=3.13
  - pymongo
