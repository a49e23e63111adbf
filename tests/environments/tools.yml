# The test runner, the oracles and the linters. scripts/test installs them.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytest
  - pytest-xdist
  - python-duckdb=1.5
  - polars
  - pyarrow
  - pyyaml
  - types-pyyaml
  - lxml
  - libfaketime
  - minio-server
  - clang-22
  - clang-tools=22
  - mypy
  - ruff
  - shellcheck
