# Scrapes a master and its workers, each started with --http. Put your own hosts in `targets`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: sluice-master
    static_configs:
      - targets: ["127.0.0.1:7451"]

  - job_name: sluice-worker
    static_configs:
      - targets: ["127.0.0.1:7452"]
