# A master and two workers on one machine, which share the volume `data`.
#   docker compose up --detach --scale worker=4
#   docker compose exec master sluice run /opt/sluice/share/sluice/workflows/sales/sales.yaml -p out=/data/out
#   docker compose exec master sluice ui
name: sluice

x-sluice: &sluice
  image: sluice:0.1.0
  init: true
  cap_drop: [ALL]
  restart: unless-stopped

services:
  # Makes the keys once, and gives the workers theirs alone.
  keys:
    <<: *sluice
    build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
    restart: "no"
    entrypoint: [sh, -c]
    command: ["sluice keys /var/lib/sluice/state && install -m 0600 /var/lib/sluice/state/worker.key /etc/sluice/keys"]
    volumes: ["state:/var/lib/sluice", "worker-key:/etc/sluice/keys"]

  master:
    <<: *sluice
    depends_on:
      keys: {condition: service_completed_successfully}
    command: [master, --state=/var/lib/sluice/state, "--listen=0.0.0.0:7450", "--http=0.0.0.0:7451"]
    environment: {SLUICE_MASTER: "127.0.0.1:7450", SLUICE_KEY: /var/lib/sluice/state/admin.key}
    ports: ["127.0.0.1:7450:7450", "127.0.0.1:7451:7451"]
    volumes: ["state:/var/lib/sluice", "data:/data"]
    stop_grace_period: 15s

  worker:
    <<: *sluice
    depends_on: [master]
    command:
      - worker
      - --master=master:7450
      - --key=/etc/sluice/keys/worker.key
      - --scratch=/var/tmp/sluice
      - --http=0.0.0.0:7452
    volumes: ["worker-key:/etc/sluice/keys:ro", "data:/data"]
    stop_grace_period: 30s
    deploy:
      replicas: 2
      resources:
        limits: {cpus: "2", memory: 4g}

volumes:
  state:
  worker-key:
  data:
