# The engines that sluice is timed beside. scripts/bench installs them, and scripts/test does for Spark.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - python-duckdb=1.5
  - polars
  - pyarrow
  - pyyaml
  - lxml
  - pyspark=4
  - openjdk=17
