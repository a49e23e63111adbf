# The programs that the tests of deploy/ run on loopback. scripts/test installs them.
channels:
  - conda-forge
dependencies:
  - prometheus
  - kubernetes-helm
  - kubernetes-server
  - etcd
