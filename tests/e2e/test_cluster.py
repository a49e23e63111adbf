"""The cluster's commands, keys and everyday work, with real processes."""

import json
import shutil
import signal
import socket
import stat
import subprocess

import pytest
from cluster import wait_for
from slow_job import SlowJob

SMALL = {"datasets": {"rows": {"read": "in.csv", "write": "small/out.csv"}}}


@pytest.fixture
def small(sluice):
    sluice.write("in.csv", "a\n1\n2\n")
    return sluice.write("small.yaml", SMALL)


def workers_of(status, outcome="accepted"):
    return {span["worker"] for span in status["timeline"] if span["outcome"] == outcome}


def test_a_shuffle_crosses_workers_and_the_commands_show_it(sluice, cluster):
    cluster.start_master()
    cluster.start_worker("a")
    cluster.start_worker("b", threads=2)
    job = SlowJob(sluice, shuffles=True)
    summary = cluster.ask("run", job.path)
    job.check(summary)
    assert summary["shuffled_bytes"] > 0
    assert workers_of(cluster.ask("status", summary["job"])) == {"a", "b"}
    assert [(entry["job"], entry["status"]) for entry in cluster.ask("jobs")] == [(summary["job"], "succeeded")]
    assert [(worker["name"], worker["threads"]) for worker in cluster.ask("workers")] == [("a", 1), ("b", 2)]
    assert summary["job"] in cluster.command("jobs").stdout
    assert "127.0.0.1:" in cluster.command("workers").stdout
    assert cluster.command("status", "nosuchjob").returncode == 2
    assert cluster.command("cancel", summary["job"]).returncode == 1

    assert [server.terminate() for server in (*cluster.workers.values(), cluster.master)] == [0, 0, 0]
    assert list(cluster.scratch.iterdir()) == []


def test_a_mistake_is_reported_without_any_worker(sluice, cluster):
    cluster.start_master()
    done = cluster.command("run", sluice.write("bad.yaml", {"datasets": {"rows": {"raed": "in.csv"}}}))
    assert done.returncode == 2
    assert "bad.yaml:" in done.stderr


def test_keys_are_private_and_have_roles(sluice, cluster, small):
    master = cluster.start_master()
    for name in ("admin.key", "worker.key", "master.key"):
        assert stat.S_IMODE((cluster.state / name).stat().st_mode) == 0o600
    assert stat.S_IMODE(cluster.state.stat().st_mode) == 0o700

    refused = cluster.command("run", small, key=cluster.state / "worker.key")
    assert refused.returncode == 1 and "worker's key is not allowed" in refused.stderr
    assert cluster.ask("jobs") == []
    refused = cluster.command("worker", "--scratch", cluster.scratch)
    assert refused.returncode == 1 and "cannot run a worker" in refused.stderr
    assert "cannot run a worker" in master.log()

    # The master's own pair is a well-formed key that it has given to nobody.
    refused = cluster.command("jobs", key=cluster.state / "master.key")
    assert refused.returncode == 1 and "does not accept this key" in refused.stderr
    assert "its key is unknown" in master.log()

    open_key = sluice.write("open.key", (cluster.state / "admin.key").read_text())
    open_key.chmod(0o644)
    assert "chmod 600" in cluster.command("jobs", key=open_key).stderr
    small.chmod(0o600)
    assert "is not a sluice key file" in cluster.command("jobs", key=small).stderr


def test_the_key_of_another_cluster_is_refused(sluice, cluster):
    cluster.start_master().kill()
    old = shutil.move(cluster.state, sluice.folder / "old")
    cluster.start_master()
    refused = cluster.command("worker", "--scratch", cluster.scratch, key=old / "worker.key")
    assert refused.returncode == 1 and "does not accept this key" in refused.stderr
    assert "another master's key" in cluster.master.log()


def test_stray_bytes_on_the_port_do_no_harm(cluster):
    cluster.start_master()
    host, port = cluster.address.split(":")
    with socket.create_connection((host, int(port))) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert cluster.ask("workers") == []


def test_secrets_reach_neither_log_nor_status_nor_disk(sluice, cluster, monkeypatch):
    cluster.start_master()
    cluster.start_worker("a")
    monkeypatch.setenv("SALT", "hunter2")
    sluice.write("in.csv", "a\nx\n")
    steps = [{"derive": {"b": "md5(a)"}}]
    workflow = {"connections": {"db": "postgresql://me:${env:SALT}@127.0.0.1:1/db"}}
    workflow["datasets"] = {"rows": {"read": "in.csv", "steps": steps, "write": "out.csv"}}
    job = cluster.submit(sluice.write("job.yaml", workflow))
    assert cluster.outcome(job)["status"] == "succeeded"
    shown = [json.dumps(cluster.ask("status", job)), *(server.log() for server in cluster.servers)]
    assert "hunter2" not in "".join(shown)
    assert not [path for path in cluster.state.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_a_store_whose_key_is_lost_gets_no_new_one(sluice, cluster):
    cluster.start_master().kill()
    (cluster.state / "store.key").unlink()
    refused = sluice.command("master", "--state", cluster.state, "--listen", "127.0.0.1:0")
    assert refused.returncode == 1 and "store.key is missing" in refused.stderr
    assert not (cluster.state / "store.key").exists()


def test_a_second_master_exits_at_once_and_says_why(sluice, cluster, small):
    cluster.start_master()
    second = sluice.command("master", "--state", cluster.state, "--listen", "127.0.0.1:0")
    assert second.returncode == 1 and "is in use by another master" in second.stderr
    second = sluice.command("master", "--state", "other", "--listen", cluster.address)
    assert second.returncode == 1 and "Address already in use" in second.stderr
    assert "is in use by a running master" in sluice.fail(SMALL, "--state", cluster.state)
    cluster.start_worker("a")
    assert cluster.ask("run", small)["status"] == "succeeded"


@pytest.mark.parametrize("damage", ["log", "current"])
def test_a_damaged_store_is_refused(sluice, cluster, small, damage):
    cluster.start_master()
    cluster.submit(small)
    cluster.master.kill()
    store = cluster.state / "store"
    if damage == "current":
        (store / "CURRENT").unlink()
    else:
        [log] = store.glob("*.log")
        content = bytearray(log.read_bytes())
        content[len(content) // 2] ^= 0xFF
        log.write_bytes(content)
    refused = sluice.command("master", "--state", cluster.state, "--listen", "127.0.0.1:0")
    assert refused.returncode == 1 and "cannot use the store" in refused.stderr


def test_a_slow_worker_is_relieved(sluice, cluster):
    cluster.start_master()
    cluster.start_worker("fast")
    cluster.start_worker("slow").set_speed(0.05)
    job = SlowJob(sluice, target="out/result.csv")
    status = cluster.outcome(cluster.submit(job.path))
    job.check(status)
    done = {name: 0 for name in cluster.workers}
    for span in status["timeline"]:
        done[span["worker"]] += span["end"] - span["begin"] if span["outcome"] == "accepted" else 0
    assert done["fast"] > 2 * done["slow"]
    assert len(status["timeline"]) < 30


def test_a_small_job_passes_a_large_one(sluice, cluster, small):
    cluster.start_master()
    worker = cluster.start_worker("a")
    worker.set_speed(0.05)
    large = SlowJob(sluice)
    first = cluster.submit(large.path)
    cluster.status_when(first, lambda status: status["timeline"])
    assert cluster.ask("run", small)["status"] == "succeeded"
    assert cluster.ask("status", first)["status"] == "running"
    worker.set_speed(1)
    large.check(cluster.outcome(first))


def test_jobs_with_one_target_take_turns(sluice, cluster):
    cluster.start_master()
    jobs = []
    for value in (1, 2):
        sluice.write(f"{value}.csv", f"a\n{value}\n")
        dataset = {"read": f"{value}.csv", "write": {"path": "out.csv", "mode": "append"}}
        jobs.append(cluster.submit(sluice.write(f"{value}.yaml", {"datasets": {"rows": dataset}})))
        waiting = cluster.status_when(jobs[-1], lambda status: status["status"] == "waiting")
    assert waiting["message"].startswith(f"Waiting for job {jobs[0]}")
    cluster.start_worker("a", threads=2)
    assert [cluster.outcome(job)["status"] for job in jobs] == ["succeeded", "succeeded"]
    assert sluice.read("out.csv") == "a\n1\n2\n"


@pytest.mark.parametrize("how", ["before any worker", "command", "signal"])
def test_cancelling_publishes_nothing(sluice, cluster, how):
    cluster.start_master()
    job = SlowJob(sluice)
    job.write_old_target()
    if how != "before any worker":
        cluster.start_worker("a").set_speed(0.05)
    client = cluster.spawn("client", *cluster.client_words("run", job.path))
    [listed] = wait_for(lambda: cluster.ask("jobs"), "the job")
    cluster.status_when(listed["job"], lambda status: status["status"] == "waiting" or status["progress"] > 0)
    if how == "signal":
        client.process.send_signal(signal.SIGINT)
    else:
        assert cluster.command("cancel", listed["job"]).returncode == 0
    assert client.process.wait(30) == 1
    assert "was cancelled" in client.log()
    job.check_untouched()


def test_a_hot_join_key_is_spread(sluice, cluster):
    cluster.start_master()
    for name in "ab":
        cluster.start_worker(name, "--memory", "40MB")
    keys = [number if number % 5 == 0 else 7 for number in range(150_000)]
    sluice.write("left.csv", "id,key,pad\n" + "".join(f"{n},{key},{'x' * 100}\n" for n, key in enumerate(keys)))
    sluice.write("right.csv", "key,name\n" + "".join(f"{key},{'n' * 100}{key}\n" for key in range(150_000)))
    steps = [
        {"join": {"with": "right", "on": ["key"], "how": "left"}},
        {"derive": {"name": "substr(name, 101) || substr(pad, 100)"}},
        {"select": ["id", "name"]},
    ]
    datasets = {"right": {"read": "right.csv"}, "left": {"read": "left.csv", "steps": steps, "write": "out.csv"}}
    status = cluster.ask("run", sluice.write("job.yaml", {"datasets": datasets}), "--optimizer", "off")
    assert any("it is spread over" in note for note in status["notes"]), status
    assert sorted(sluice.read("out.csv").split()[1:]) == sorted(f"{n},{key}x" for n, key in enumerate(keys))


def can_unshare():
    tools = all(shutil.which(tool) for tool in ("unshare", "nsenter", "ip"))
    probe = ["unshare", "-rnm", "ip", "link", "add", "bridge0", "type", "bridge"]
    return tools and subprocess.run(probe, capture_output=True, check=False).returncode == 0


needs_namespaces = pytest.mark.skipif(not can_unshare(), reason="this machine allows no namespaces")


@needs_namespaces
@pytest.mark.parametrize("other_file", [False, True])
def test_a_worker_that_sees_other_files_is_named(sluice, cluster, other_file):
    cluster.start_master()
    source = sluice.write("data/in.csv", "a\n1\n")
    mount = f"mount -t tmpfs none {source.parent}" + (f" && printf 'a\\n2\\n' > {source}" if other_file else "")
    cluster.start_worker("stray", prefix=["unshare", "-rm", "sh", "-c", mount + ' && exec "$@"', "sh"])
    done = cluster.command(
        "run", sluice.write("job.yaml", {"datasets": {"a": {"read": "data/in.csv", "write": "o.csv"}}})
    )
    assert done.returncode == 1
    assert "in.csv" in done.stderr and "worker stray" in done.stderr
    assert not (sluice.folder / "o.csv").exists()


@needs_namespaces
def test_workers_in_separate_network_namespaces(sluice, cluster):
    def open_host(name, *unshare):
        holder = cluster.spawn(name, *unshare, "sh", "-c", "echo ready; exec sleep 600")
        wait_for(holder.log, "the namespace")
        return holder.process.pid, ["nsenter", "-t", holder.process.pid, "-U", "-n", "--preserve-credentials"]

    def configure(host, *commands):
        subprocess.run([*map(str, host), "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)

    _, hub = open_host("hub", "unshare", "-rn")
    configure(hub, "link set lo up", "link add hub type bridge", "addr add 10.9.0.1/24 dev hub", "link set hub up")
    cluster.prefix = hub
    cluster.address = "10.9.0.1:7450"
    cluster.start_master()
    for number in (2, 3):
        pid, host = open_host(f"host{number}", *hub, "unshare", "-n")
        link = f"link{number}"
        configure(hub, f"link add {link} type veth peer name eth0 netns {pid}", f"link set {link} master hub up")
        configure(host, f"addr add 10.9.0.{number}/24 dev eth0", "link set eth0 up")
        cluster.start_worker(f"host{number}", prefix=host)
    assert [worker["address"].split(":")[0] for worker in cluster.ask("workers")] == ["10.9.0.2", "10.9.0.3"]
    job = SlowJob(sluice, shuffles=True)
    status = cluster.outcome(cluster.submit(job.path))
    job.check(status)
    assert workers_of(status) == {"host2", "host3"}
