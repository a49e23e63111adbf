"""The HTTP ports of the master and the workers: metrics, probes, tokens, TLS, and JSON logs."""

import json
import ssl

import pytest
from cluster import wait_for
from harness import ROOT
from web import get, make_certificate, metrics_of, url_of, wait_for_status

SALES = ROOT / "workflows/sales/sales.yaml"
LAST_SUCCESS = 'sluice_workflow_last_success_timestamp_seconds{workflow="sales"}'


def token_of(cluster, *options):
    done = cluster.command("ui", "--token", *options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_series_start_at_zero_and_count_runs_without_showing_paths(cluster):
    master = cluster.start_master("--http", "0")
    assert url_of(master).startswith("http://127.0.0.1:")
    at_start = metrics_of(master)
    assert set(at_start.values()) == {0}
    worker = cluster.start_worker("one", "--http", "0")
    assert {value for series, value in metrics_of(worker).items() if "_total" in series} == {0}

    out = ["-p", f"out={cluster.folder}/out"]
    assert cluster.command("check", SALES, *out).returncode == 0
    assert cluster.command("explain", "--analyze", SALES, *out).returncode == 0
    assert LAST_SUCCESS not in metrics_of(master)
    job = cluster.ask("run", SALES, *out)

    metrics = metrics_of(master)
    assert all("workflow=" in series or "worker=" in series for series in metrics.keys() - at_start.keys())
    assert metrics['sluice_jobs_ended_total{state="succeeded"}'] == metrics["sluice_job_duration_seconds_count"] == 1
    assert metrics["sluice_rows_read_total"] == job["rows_read"]
    assert metrics["sluice_rows_written_total"] == sum(job["targets"].values())
    assert metrics["sluice_rows_rejected_total"] == job["rejected"] > 0
    assert metrics["sluice_read_bytes_total"] == sum(path.stat().st_size for path in SALES.parent.glob("*.csv"))
    assert not any("/" in series or job["job"] in series for series in metrics)
    assert all(series.startswith("sluice_worker_") for series in metrics_of(worker))
    assert metrics_of(worker)["sluice_worker_rows_read_total"] == 2 * job["rows_read"]
    assert metrics_of(worker)["sluice_worker_busy_seconds_total"] > 0

    master.kill()
    assert metrics_of(cluster.start_master())[LAST_SUCCESS] == metrics[LAST_SUCCESS]


def test_pending_work_shows_while_there_is_no_worker(cluster):
    master = cluster.start_master("--http", "0")
    job = cluster.submit(SALES, "-p", f"out={cluster.folder}/out")
    wait_for(lambda: metrics_of(master)["sluice_pending_bytes"] > 0, "pending work")
    cluster.start_worker("one")
    assert cluster.outcome(job)["status"] == "succeeded"
    assert metrics_of(master)["sluice_pending_bytes"] == 0


def test_the_names_of_workflows_are_bounded_and_plain(sluice, cluster):
    master = cluster.start_master("--http", "0")
    for name in [*range(101), 'ü"\n']:
        assert cluster.command("run", sluice.write(f"{name}.yaml", "no workflow")).returncode == 2
    failing = [series for series in metrics_of(master) if series.startswith("sluice_workflow_failing")]
    assert len(failing) == 100
    assert r'sluice_workflow_failing{workflow="%C3%BC\"%0A"}' in failing


def test_the_api_needs_a_valid_token_and_answers_as_the_commands_do(cluster):
    url = url_of(cluster.start_master("--http", "0"))
    cluster.start_worker("one")
    job = cluster.ask("run", SALES, "-p", f"out={cluster.folder}/out")["job"]
    token = token_of(cluster)
    assert cluster.command("ui").stdout.startswith(f"{url}/#token=")
    assert json.loads(get(f"{url}/api/jobs", token)[1]) == cluster.ask("jobs")
    assert json.loads(get(f"{url}/api/jobs/{job}", token)[1]) == cluster.ask("status", job)
    assert [worker["name"] for worker in json.loads(get(f"{url}/api/workers", token)[1])] == ["one"]
    assert get(f"{url}/api/jobs/none", token)[0] == 404

    altered = ("A" if token[0] != "A" else "B") + token[1:]
    for wrong in (None, "word", altered, token[:-4], token_of(cluster, "--valid", "0")):
        for path in ("jobs", f"jobs/{job}", "workers", "other"):
            assert get(f"{url}/api/{path}", wrong)[0] == 401
    assert cluster.command("ui", key=cluster.state / "worker.key").returncode == 1
    assert cluster.command("ui", "--valid", "1e8").returncode == 2

    cluster.master.kill()
    assert get(url_of(cluster.start_master()) + "/api/jobs", token)[0] == 200


def test_a_token_sees_what_its_user_may_and_ends_with_the_user(sluice, cluster):
    url = url_of(cluster.start_master("--http", "0"))
    sluice.write("in.csv", "a\n1\n")
    for name, level in (("open", 1), ("secret", 2)):
        view = sluice.write(f"{name}.yaml", {"level": level, "read": "in.csv"})
        assert cluster.command("views", "add", view).returncode == 0
    admins_job = cluster.submit(SALES, "-p", f"out={cluster.folder}/out")
    assert cluster.command("users", "add", "reader", "--level", "1").returncode == 0
    token = cluster.command("ui", "--token", key=sluice.folder / "reader.key").stdout.strip()

    assert [view["name"] for view in json.loads(get(f"{url}/api/views", token)[1])] == ["open"]
    assert len(json.loads(get(f"{url}/api/views", token_of(cluster))[1])) == 2
    assert get(f"{url}/api/jobs", token) == (200, "[]")
    assert get(f"{url}/api/jobs/{admins_job}", token)[0] == 404
    assert cluster.command("users", "remove", "reader").returncode == 0
    assert get(f"{url}/api/jobs", token)[0] == 401


def test_a_worker_is_ready_only_with_its_master_and_logs_json(cluster):
    cluster.start_master()
    assert "--http" in cluster.command("ui").stderr
    cluster.master.kill()
    link = ["--master", cluster.address, "--key", cluster.state / "worker.key", "--scratch", cluster.scratch]
    words = ["worker", *link, "--name", 'a"b', "--http", "0", "--log-format", "json"]
    worker = cluster.spawn("worker", cluster.program, *words)
    assert [get(f"{url_of(worker)}/{path}")[0] for path in ("healthz", "readyz", "api/jobs")] == [200, 503, 404]
    cluster.start_master()
    wait_for_status(url_of(worker) + "/readyz")
    assert worker.terminate() == 0
    lines = [json.loads(line) for line in worker.log().splitlines()]
    assert lines[0].keys() == {"time", "level", "message"} and 'a"b' in lines[0]["message"]


def test_tls(cluster):
    certificate, key = make_certificate(cluster.folder)
    url = url_of(cluster.start_master("--http", "0", "--tls-cert", certificate, "--tls-key", key))
    assert cluster.command("ui").stdout.startswith("https://")
    assert get(f"{url}/readyz", tls=ssl.create_default_context(cafile=certificate))[0] == 200
    assert get(url.replace("https", "http") + "/readyz")[0] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--tls-cert", "a"], "all of"), (["--tls-cert", "a", "--tls-key", "b"], "PEM")],
)
def test_a_master_never_falls_back_from_tls(sluice, options, message):
    done = sluice.command("master", "--state", "state", "--listen", "127.0.0.1:0", "--http", "0", *options)
    assert done.returncode == 2 and message in done.stderr


def test_two_masters_cannot_share_a_port(sluice, cluster):
    taken = url_of(cluster.start_master("--http", "0")).removeprefix("http://")
    done = sluice.command("master", "--state", "other", "--listen", "127.0.0.1:0", "--http", taken)
    assert done.returncode == 1 and "already in use" in done.stderr
