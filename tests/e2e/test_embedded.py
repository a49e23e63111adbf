"""Embedded runs that share a state folder, or are stopped."""

import json
import os
import signal
import subprocess

import pytest
from cluster import Throttle, wait_for
from harness import PROGRAM
from slow_job import SlowJob, many_targets


@pytest.fixture
def start(sluice):
    processes = []

    def start_run(workflow):
        words = [PROGRAM, "run", workflow, "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen(words, cwd=sluice.folder, env=sluice.env, **pipes))
        return processes[-1]

    yield start_run
    for process in processes:
        process.kill()
        process.communicate()


def small_job(sluice, value, target):
    sluice.write(f"{value}.csv", f"a\n{value}\n")
    dataset = {"read": f"{value}.csv", "write": {"path": target, "mode": "append"}}
    return sluice.write(f"{value}.yaml", {"datasets": {"rows": dataset}})


def history(sluice):
    return {job["job"]: job["status"] for job in json.loads(sluice.command("jobs", "--json").stdout)}


def stop_while_staging(start, job, number):
    job.write_old_target()
    run = start(job.path)
    throttle = Throttle(run.pid, 0.1, 0.05)
    try:
        wait_for(job.leftovers, "the staging", pause=0.002)
        run.send_signal(number)
    finally:
        throttle.end()
    return run


def test_runs_at_once_all_work_and_lose_nothing(sluice, start):
    runs = [start(small_job(sluice, value, f"out{value % 2}.csv")) for value in range(8)]
    outputs = [run.communicate() for run in runs]
    assert [run.returncode for run in runs] == [0] * 8, outputs
    assert sorted(sluice.read("out0.csv").split()) == [*"0246", "a"]
    assert sorted(sluice.read("out1.csv").split()) == [*"1357", "a"]
    assert history(sluice) == {json.loads(stdout)["job"]: "succeeded" for stdout, _ in outputs}


def test_a_signal_cancels_and_leaves_nothing(sluice, start):
    job = SlowJob(sluice)
    run = stop_while_staging(start, job, signal.SIGTERM)
    assert json.loads(run.communicate()[0])["status"] == "cancelled"
    assert run.returncode == 1
    job.check_untouched()


def test_the_next_run_cleans_up_after_a_killed_one(sluice, start):
    job = SlowJob(sluice)
    stop_while_staging(start, job, signal.SIGKILL).wait()
    scratch = sluice.folder / ".state/sluice/scratch"
    assert job.leftovers() and os.listdir(scratch)
    assert start(small_job(sluice, 1, "other.csv")).wait() == 0
    job.check_untouched()
    assert os.listdir(scratch) == []
    assert sorted(history(sluice).values()) == ["failed", "succeeded"]


def test_the_next_run_finishes_a_commit_that_was_cut_short(sluice, start):
    def cut_short():
        workflow, targets = many_targets(sluice)
        run = start(workflow)
        wait_for(lambda: targets[0].stat().st_size > 4, "the first target", pause=0)
        run.kill()
        run.wait()
        is_partial = targets[-1].stat().st_size == 4
        # It reads what the dead run had yet to publish.
        assert sluice.csv(str(targets[-1])) == "a\n0\n1\n"
        assert {target.read_text() for target in targets} == {"a\n0\n1\n"}
        assert len(os.listdir(sluice.folder / "many")) == len(targets)
        return is_partial

    wait_for(cut_short, "a kill in the middle of the commit")


@pytest.mark.parametrize(
    "options", [[], ["--workers", "3", "--split-bytes", "1"], ["--workers", "2", "--split-bytes", "64"]]
)
def test_the_earliest_bad_row_is_named_whatever_the_cuts(sluice, options):
    rows = [f'{"bad" if number in (40, 41, 90) else number},"1,x\n2,""y"""\n' for number in range(100)]
    sluice.write("in.csv", "a,b\n" + "".join(rows))
    read = {"path": "in.csv", "columns": {"a": "int"}}
    message = sluice.fail({"datasets": {"rows": {"read": read, "write": "out.csv"}}}, *options)
    assert "82" in message.split("in.csv")[1][:12], message


def test_no_library_is_loaded_from_the_current_folder(sluice):
    for name in ("libm.so.6", "libc.so.6", "libz.so.1"):
        sluice.write(name, "not a library")
    assert sluice.command("--version").returncode == 0


@pytest.mark.parametrize(("mount", "cause"), [("ro", "Read-only"), ("size=64k", "No space left")])
def test_a_target_disk_that_takes_nothing_fails_the_run_by_name(sluice, mount, cause):
    (sluice.folder / "disk").mkdir()
    if subprocess.run("unshare -rm mount -t tmpfs none disk", shell=True, cwd=sluice.folder, check=False).returncode:
        pytest.skip("this machine allows no namespaces")
    sluice.write("job.sql", "copy (select md5(i::text) as a from range(50000) t(i)) to 'disk/out.parquet'")
    script = f"mount -t tmpfs -o {mount} none disk; sluice run job.sql 2>&1; echo status $?; ls -A disk"
    output = sluice.shell(f"unshare -rm sh -c '{script}'")
    assert output.endswith("status 1\n")
    assert cause in output and f"{sluice.folder}/disk" in output
