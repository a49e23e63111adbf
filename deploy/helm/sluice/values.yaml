image:
  # Built from deploy/docker/Dockerfile, and pushed where your nodes can pull it.
  repository: sluice
  tag: ""  # The chart's appVersion by default.
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret with master.key, admin.key and worker.key:
#   sluice keys keys && kubectl create secret generic sluice-keys --from-file keys
keysSecret: sluice-keys

# Files of workflows must have one path on the master and on every worker. Not needed for S3 and databases.
data:
  claim: ""  # An existing ReadWriteMany claim.
  path: /data

logFormat: json
userId: 10001

master:
  port: 7450
  httpPort: 7451
  tlsSecret: ""  # Of type kubernetes.io/tls; makes httpPort HTTPS.
  storage: 10Gi
  storageClass: ""
  extraArgs: []
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {cpu: "2", memory: 2Gi}

worker:
  replicas: 2  # Without autoscaling.
  httpPort: 7452
  drainSeconds: 60
  scratch: 50Gi  # Of the node's disk, for shuffle and spill files.
  extraArgs: []
  nodeSelector: {}
  tolerations: []
  # A worker takes its threads from the CPU limit, and 60% of the memory limit.
  resources:
    requests: {cpu: "4", memory: 8Gi}
    limits: {cpu: "4", memory: 8Gi}

# Needs an adapter that offers sluice_pending_bytes as an external metric; see docs/operations.md.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 20
  pendingBytesPerWorker: 5G
