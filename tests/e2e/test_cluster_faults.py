"""Jobs whose workers or master are killed, frozen or hindered. Faults of messages are in tests/unit/simulator."""

import json
import os
import resource
import sys
from pathlib import Path

import pytest
from cluster import wait_for
from slow_job import SlowJob, many_targets

CRAWL = 0.05  # Workers go at this speed until the fault has been made.


def running_on(worker, stage=None):
    def holds(status):
        spans = [span for span in status["timeline"] if span["worker"] == worker and span["outcome"] == "running"]
        return status["progress"] > 0 and any(stage in (None, span["stage"]) for span in spans)

    return holds


def notes(status):
    return "\n".join(status["notes"])


def start(cluster, job, names="ab", lease=2, options=()):
    cluster.start_master("--lease", lease)
    for name in names:
        cluster.start_worker(name, *options).set_speed(CRAWL, 0.05)
    return cluster.submit(job.path)


def hurry(cluster, names):
    for name in names:
        cluster.workers[name].set_speed(1)


def test_a_worker_killed_mid_task(sluice, cluster):
    job = SlowJob(sluice)
    name = start(cluster, job)
    cluster.status_when(name, running_on("a"))
    cluster.workers["a"].kill()
    hurry(cluster, "b")
    status = cluster.outcome(name)
    job.check(status)
    assert "worker a " in notes(status) and status["retries"] > 0


def test_bad_rows_are_kept_once_despite_a_retry(sluice, cluster):
    job = SlowJob(sluice)
    job.source.write_text(job.source.read_text().replace('x"\n', 'x"\nbad\n', 20_000))
    job.path.write_text(job.path.read_text() + "rejects: rejects.jsonl\n")
    name = start(cluster, job, "a")
    cluster.status_when(name, running_on("a"))
    cluster.workers["a"].kill()
    cluster.start_worker("b")
    status = cluster.outcome(name)
    job.check(status)
    assert status["retries"] > 0 and status["rejected"] == 20_000
    assert [json.loads(row)["line"] for row in sluice.read("rejects.jsonl").splitlines()] == list(range(4, 60_002, 3))


def test_a_worker_frozen_past_its_lease_rejoins_and_its_late_result_is_refused(sluice, cluster):
    job = SlowJob(sluice)
    name = start(cluster, job, "a", lease=0.8)
    cluster.status_when(name, running_on("a"))
    cluster.workers["a"].set_speed(0)
    waiting = cluster.status_when(name, lambda status: "worker a was lost" in notes(status))
    assert waiting["message"] == "Waiting for workers"
    hurry(cluster, "a")
    status = cluster.outcome(name)
    job.check(status)
    assert "lost" in [span["outcome"] for span in status["timeline"]]
    assert cluster.master.log().count("worker a joined") == 2


def test_a_worker_restarted_under_its_name_counts_as_new(sluice, cluster):
    job = SlowJob(sluice, shuffles=True)
    name = start(cluster, job, "a", lease=10)
    cluster.status_when(name, running_on("a"))
    cluster.workers["a"].kill()
    cluster.start_worker("a")
    job.check(cluster.outcome(name))
    wait_for(lambda: len(cluster.ask("workers")) == 1, "the old worker to be given up")
    assert len(list(cluster.scratch.iterdir())) == 1


def test_shuffle_output_lost_while_it_is_being_read(sluice, cluster):
    job = SlowJob(sluice, shuffles=True)
    name = start(cluster, job)
    cluster.status_when(name, running_on("a", stage=1))
    cluster.workers["a"].kill()
    hurry(cluster, "b")
    status = cluster.outcome(name)
    job.check(status)
    assert any(span["stage"] == 0 and span["origin"] == "retry" for span in status["timeline"])


def test_a_damaged_shuffle_file_is_made_again(sluice, cluster):
    job = SlowJob(sluice, shuffles=True)
    name = start(cluster, job, "a", lease=15, options=["--memory", "1MB"])
    cluster.status_when(name, running_on("a", stage=1))
    files = [path for path in cluster.scratch.rglob("*") if path.is_file()]
    assert files
    for path in files:
        with open(path, "r+b") as file:
            content = bytearray(file.read())
            content[::1000] = bytes(byte ^ 1 for byte in content[::1000])
            os.pwrite(file.fileno(), content, 0)
    hurry(cluster, "a")
    status = cluster.outcome(name)
    job.check(status)
    assert "made again" in notes(status)


def test_a_master_whose_disk_is_full_stops_and_says_so(sluice, cluster):
    master = cluster.start_master()
    job = SlowJob(sluice)
    job.path.write_text(job.path.read_text() + "#" * 20_000)
    resource.prlimit(master.process.pid, resource.RLIMIT_FSIZE, (10_000, 10_000))
    client = cluster.spawn("client", *cluster.client_words("run", job.path, "--json"))
    assert master.process.wait(30) == 1
    assert "cannot use the store" in master.log()
    cluster.start_master()
    cluster.start_worker("a")
    assert client.process.wait(60) == 0, client.log()
    [status] = cluster.ask("jobs")
    job.check(status)


def test_a_drained_worker_hands_its_work_on(sluice, cluster):
    job = SlowJob(sluice, shuffles=True)
    name = start(cluster, job, lease=15)
    cluster.status_when(name, running_on("a", stage=0))
    cluster.workers["a"].process.terminate()
    hurry(cluster, "ab")
    assert cluster.workers["a"].process.wait(60) == 0
    status = cluster.outcome(name)
    job.check(status)
    assert "lost" not in [span["outcome"] for span in status["timeline"]]
    wait_for(lambda: "worker a left" in cluster.master.log(), "the master to hear of it")


def test_a_killed_master_resumes_and_its_client_carries_on(sluice, cluster):
    cluster.start_master("--lease", 5)
    for worker in "ab":
        cluster.start_worker(worker).set_speed(CRAWL, 0.05)
    job = SlowJob(sluice, shuffles=True)
    client = cluster.spawn("client", *cluster.client_words("run", job.path))
    name = wait_for(lambda: cluster.ask("jobs"), "the job")[0]["job"]
    cluster.status_when(name, running_on("a", stage=1))
    cluster.master.kill()
    cluster.start_master().kill()  # Once more, during its recovery.
    cluster.start_master()
    hurry(cluster, "ab")
    assert client.process.wait(60) == 0, client.log()
    status = cluster.ask("status", name)
    job.check(status)
    assert "resumed" in notes(status)
    assert all(span["stage"] > 0 for span in status["timeline"]), "the first stage ran again"


def test_a_master_killed_while_publishing_completes_the_commit_once(sluice, cluster):
    cluster.start_master()
    cluster.start_worker("a")

    def cut_short():
        workflow, targets = many_targets(sluice)
        cluster.workers["a"].set_speed(0)
        name = cluster.submit(workflow)
        hurry(cluster, "a")
        wait_for(lambda: targets[0].stat().st_size > 4, "the first target", pause=0)
        cluster.master.kill()
        is_partial = targets[-1].stat().st_size == 4
        cluster.start_master()
        assert cluster.outcome(name)["status"] == "succeeded"
        assert {target.read_text() for target in targets} == {"a\n0\n1\n"}
        assert len(os.listdir(sluice.folder / "many")) == len(targets)
        return is_partial

    wait_for(cut_short, "a kill in the middle of the commit")


def test_a_master_paused_past_the_lease_loses_no_worker(sluice, cluster):
    job = SlowJob(sluice)
    name = start(cluster, job, lease=1.5)
    cluster.status_when(name, running_on("a"))
    cluster.master.set_speed(0)
    hurry(cluster, "ab")
    with pytest.raises(TimeoutError):
        wait_for(job.target.exists, "nothing", seconds=2)
    cluster.master.set_speed(1)
    job.check(cluster.outcome(name))
    assert "was lost" not in cluster.master.log()


@pytest.mark.skipif(os.environ.get("SLUICE_SANITIZE") == "thread", reason="no master starts with both it and faketime")
@pytest.mark.parametrize("jump", ["+2d", "-2d"])
def test_a_wall_clock_that_jumps_loses_no_worker(sluice, cluster, jump):
    offset = sluice.write("clock", "+0")
    library = Path(sys.prefix) / "lib/faketime/libfaketimeMT.so.1"
    faked = ["FAKETIME_NO_CACHE=1", "DONT_FAKE_MONOTONIC=1", "NO_FAKE_STAT=1", f"FAKETIME_TIMESTAMP_FILE={offset}"]
    cluster.prefix = ["env", f"LD_PRELOAD={library}", *faked]
    cluster.start_master("--lease", 2)
    cluster.prefix = ()
    cluster.start_worker("a").set_speed(CRAWL, 0.05)
    job = SlowJob(sluice)
    name = cluster.submit(job.path)
    cluster.status_when(name, running_on("a"))
    sluice.write("clock.new", jump).replace(offset)
    hurry(cluster, "a")
    status = cluster.outcome(name)
    job.check(status)
    assert 0 < status["seconds"] < 600
    assert "was lost" not in cluster.master.log()
    days = {line[:10] for line in cluster.master.log().splitlines()}
    assert len(days) > 1, "the master's log does not show the jump"


@pytest.mark.skipif(bool(os.environ.get("SLUICE_SANITIZE")), reason="the sanitizers' own memory passes the limit")
def test_a_consumer_that_stops_reading_costs_its_producer_nothing(sluice, cluster):
    job = SlowJob(sluice, shuffles=True)
    name = start(cluster, job, lease=30, options=["--memory", "40MB"])
    cluster.status_when(name, running_on("b", stage=1))
    cluster.workers["b"].set_speed(0)
    hurry(cluster, "a")
    with pytest.raises(TimeoutError):
        wait_for(lambda: cluster.workers["a"].resident_megabytes() > 140, "memory past the limit", seconds=1.5)
    assert {worker["name"] for worker in cluster.ask("workers")} == {"a", "b"}
    hurry(cluster, "b")
    job.check(cluster.outcome(name))
    assert "was lost" not in cluster.master.log()


def test_a_worker_that_cannot_write_is_passed_over(sluice, cluster):
    cluster.start_master()
    job = SlowJob(sluice)
    job.write_old_target()
    full = cluster.start_worker("full")
    resource.prlimit(full.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    failed = cluster.outcome(cluster.submit(job.path))
    assert failed["status"] == "failed"
    assert all(words in failed["message"] for words in (str(job.target.parent), "too large", "worker full"))
    job.check_untouched()

    cluster.start_worker("sound")
    status = cluster.outcome(cluster.submit(job.path))
    job.check(status)
    assert status["retries"] > 0


@pytest.mark.parametrize(
    ("limit", "most", "words"),
    [(resource.RLIMIT_NOFILE, 8, "Too many open files"), (resource.RLIMIT_FSIZE, 4096, "scratch")],
    ids=["descriptors", "scratch disk"],
)
def test_a_worker_that_runs_out_fails_the_job_cleanly_and_recovers(sluice, cluster, limit, most, words):
    cluster.start_master()
    job = SlowJob(sluice, shuffles=True)
    job.write_old_target()
    pid = cluster.start_worker("a", "--memory", "1MB").process.pid
    usual = resource.prlimit(pid, limit)
    resource.prlimit(pid, limit, (most, usual[1]))
    failed = cluster.outcome(cluster.submit(job.path))
    assert failed["status"] == "failed"
    assert words in failed["message"] and str(sluice.folder) in failed["message"]
    job.check_untouched()
    resource.prlimit(pid, limit, usual)
    job.check(cluster.outcome(cluster.submit(job.path)))


@pytest.mark.parametrize("change", ["replaced", "truncated", "deleted"])
def test_an_input_that_changes_under_the_job(sluice, cluster, change):
    job = SlowJob(sluice)
    job.write_old_target()
    name = start(cluster, job, names="")
    cluster.status_when(name, lambda status: status["status"] == "waiting")
    if change == "replaced":
        sluice.write("new.csv", job.source.read_text().replace("x", "y")).rename(job.source)
    elif change == "truncated":
        os.truncate(job.source, 1000)
    else:
        job.source.unlink()
    cluster.start_worker("a")
    status = cluster.outcome(name)
    assert status["status"] == "failed" and "input changed" in status["message"]
    job.check_untouched()
