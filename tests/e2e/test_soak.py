"""Hundreds of small jobs under kills leave nothing that grows. bench/soak.py is the long form, with memory."""

import itertools
import os
import random
from concurrent.futures import ThreadPoolExecutor

from cluster import wait_for
from web import metrics_of

ROUNDS = 5
JOBS_A_ROUND = 102  # More than the master keeps names of.
KEPT_JOBS = 500
KEYS = 7
# Well below the 200 that a leak of one a job adds in the last two rounds. The store's files come and go.
GROWTH_ALLOWED = {
    "master descriptors": 30,
    "worker descriptors": 30,
    "master series": 2,
    "worker series": 0,
    "scratch entries": 30,
    "state entries": 30,
}


def run_job(sluice, cluster, number):
    """Each has its own name, input and target, and passes through a shuffle."""
    values = range(number, number + 50)
    source = sluice.write(f"in/{number}.csv", "key,value\n" + "".join(f"{n % KEYS},{n}\n" for n in values))
    target = sluice.folder / "out" / f"{number}.csv"
    steps = [{"aggregate": {"by": ["key"], "values": {"total": "sum(value)"}}}, {"sort": ["key"]}]
    dataset = {"read": str(source), "steps": steps, "write": str(target)}
    status = cluster.ask("run", sluice.write(f"job{number}.yaml", {"datasets": {"sums": dataset}}), "--cache", "off")
    assert status["status"] == "succeeded", status
    assert target.read_text().split()[1:] == [f"{k},{sum(n for n in values if n % KEYS == k)}" for k in range(KEYS)]
    target.unlink()


def usage(cluster, worker):
    return {
        "master descriptors": cluster.master.descriptors(),
        "worker descriptors": worker.descriptors(),
        "master series": len(metrics_of(cluster.master)),
        "worker series": len(metrics_of(worker)),
        "scratch entries": sum(len(folders) + len(files) for _, folders, files in os.walk(cluster.scratch)),
        "state entries": sum(len(folders) + len(files) for _, folders, files in os.walk(cluster.state)),
    }


def test_what_jobs_leave_behind_levels_off(sluice, cluster):
    rng = random.Random(1)
    cluster.start_master("--lease", 2, "--http", "127.0.0.1:0")
    steady = cluster.start_worker("steady", "--http", "127.0.0.1:0")
    cluster.start_worker("victim")
    samples = []
    for turn in range(ROUNDS):
        with ThreadPoolExecutor(4) as clients:
            numbers = range(turn * JOBS_A_ROUND, (turn + 1) * JOBS_A_ROUND)
            jobs = [clients.submit(run_job, sluice, cluster, number) for number in numbers]
            rng.choice(jobs[:50]).result()
            cluster.workers["victim"].kill()
            cluster.start_worker("victim")
            # The master is spared afterwards, so that a leak in it has time to show.
            if turn < 2:
                cluster.master.kill()
                cluster.start_master()
            for job in jobs:
                job.result()
        wait_for(lambda: len(cluster.ask("workers")) == 2, "the killed worker to be given up")
        wait_for(lambda: not any((sluice.folder / "out").iterdir()), "the staging to be removed")
        samples.append(usage(cluster, steady))

    assert cluster.master.log().count("worker victim was lost") >= ROUNDS - 2
    assert len(list(cluster.scratch.iterdir())) == 2
    for name, allowed in GROWTH_ALLOWED.items():
        assert samples[-1][name] <= max(sample[name] for sample in samples[:-2]) + allowed, samples

    # The store is pruned after one job in a few dozen.
    more = itertools.count(ROUNDS * JOBS_A_ROUND)

    def is_pruned():
        run_job(sluice, cluster, next(more))
        return len(cluster.ask("jobs")) <= KEPT_JOBS + 1

    wait_for(is_pruned, "the oldest jobs to be dropped", seconds=300)
