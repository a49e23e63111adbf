# The programs that the tests of deploy/ and of the JSON Schema run. scripts/test installs them.
channels:
  - conda-forge
dependencies:
  - prometheus
  - kubernetes-helm
  - kubernetes-server
  - etcd
  - check-jsonschema
  - openssl
