# The database servers that the tests start on loopback. scripts/test installs them.
channels:
  - conda-forge
dependencies:
  - postgresql>=16
  - mysql-server
  - mysql-client
  - sqlite
