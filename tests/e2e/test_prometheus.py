"""A real Prometheus scrapes a cluster: every alert of deploy/ fires for its cause, and every panel has data."""

import json
import math
from urllib.parse import quote

import yaml
from cluster import wait_for
from harness import ROOT
from slow_job import SlowJob
from web import free_port, get, tool, url_of, wait_for_status

DEPLOY = ROOT / "deploy"


class Prometheus:
    """With the files of deploy/, but for their addresses and waiting times."""

    def __init__(self, sluice, cluster, targets):
        rules = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())
        self.unseen_alerts = set()
        for rule in (rule for group in rules["groups"] for rule in group["rules"]):
            rule.pop("for", None)
            self.unseen_alerts.add(rule["alert"])
        sluice.write("alerts.yml", rules)
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "300ms", "evaluation_interval": "300ms"}
        for job in config["scrape_configs"]:
            job["static_configs"][0]["targets"] = [targets[job["job_name"]]]
        self.url = f"http://127.0.0.1:{free_port()}"
        files = ["--config.file", sluice.write("prometheus.yml", config), "--storage.tsdb.path", sluice.folder / "tsdb"]
        port = ["--web.listen-address", self.url.removeprefix("http://")]
        cluster.spawn("prometheus", tool("prometheus"), *files, *port)
        wait_for_status(f"{self.url}/-/ready")

    def numbers(self, query):
        status, text = get(f"{self.url}/api/v1/query?query={quote(query)}")
        assert status == 200, text
        values = (float(series["value"][1]) for series in json.loads(text)["data"]["result"])
        return [value for value in values if math.isfinite(value)]

    def wait(self, query):
        wait_for(lambda: self.numbers(query), query, pause=0.1)

    def expect(self, *alerts):
        for alert in alerts:
            self.wait(f'ALERTS{{alertname="{alert}", alertstate="firing"}}')
            self.unseen_alerts.remove(alert)


def dashboard_queries():
    panels = [panel for path in DEPLOY.glob("grafana/*.json") for panel in json.loads(path.read_text())["panels"]]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    assert queries
    return [query.replace("$__rate_interval", "1m").replace("$workflow", ".*") for query in queries]


def test_alerts_fire_and_dashboards_have_data(sluice, cluster):
    master = cluster.start_master("--http", "0")
    worker_address = f"127.0.0.1:{free_port()}"
    targets = {"sluice-master": url_of(master).removeprefix("http://"), "sluice-worker": worker_address}
    prometheus = Prometheus(sluice, cluster, targets)
    job = cluster.submit(SlowJob(sluice).path, "--split-bytes", "100000")
    prometheus.expect("SluiceWorkerDown", "SluiceNoWorkers")

    worker = cluster.start_worker("one", "--http", worker_address)
    worker.set_speed(0.05)
    prometheus.expect("SluiceBacklog")
    worker.set_speed(1)
    assert cluster.outcome(job)["status"] == "succeeded"
    prometheus.wait('absent(ALERTS) and on () sluice_jobs_ended_total{state="succeeded"} == 1')

    cluster.ask("run", ROOT / "workflows/sales/sales.yaml", "-p", f"out={sluice.folder}/sales")
    cluster.ask("run", sluice.write("broken.yaml", "datasets:"))
    prometheus.expect("SluiceManyRejects", "SluiceWorkflowFailing", "SluiceWorkflowStale")
    for query in dashboard_queries():
        prometheus.wait(query)

    master.kill()
    prometheus.expect("SluiceMasterDown", "SluiceWorkerCutOff")
    assert not prometheus.unseen_alerts
