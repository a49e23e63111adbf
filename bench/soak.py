#!/usr/bin/env python3
"""Run many jobs on a cluster whose workers and master are killed at random, and compare each with a fault-free run.

One worker is never killed, nor is the master in the second half, so that a leak in either has time to show.
"""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import Cluster

ROWS = 100_000
STEPS: dict[str, list[object]] = {
    "copy": [{"derive": {"digest": "md5(text)"}}],
    "dedupe": [{"dedupe": {"key": ["key"], "order_by": ["id desc"]}}],
    "rollup": [{"aggregate": {"by": ["key"], "values": {"total": "sum(id)"}}}, {"sort": ["key"]}],
    "join": [{"lookup": {"with": "names", "on": ["key"], "columns": ["name"]}}, {"sort": ["name", "id desc"]}],
}
VICTIMS = ["first", "second"]
REPORTS = 8
# What the last quarter of the jobs may add to the most that was seen before.
GROWTH_ALLOWED = {"MB": 64, "descriptors": 16, "scratch MB": 64}


def write_jobs(folder: Path) -> None:
    rows = (f'{number},{number * 7919 % 30_011},"line\n{number:060}"\n' for number in range(ROWS))
    (folder / "rows.csv").write_text("id,key,text\n" + "".join(rows))
    (folder / "names.csv").write_text("key,name\n" + "".join(f"{key},name {key % 977}\n" for key in range(30_000)))
    for name, steps in STEPS.items():
        datasets = {"names": {"read": "names.csv"}, "rows": {"read": "rows.csv", "steps": steps, "write": "${out}"}}
        (folder / f"{name}.yaml").write_text(json.dumps({"params": {"out": "out.csv"}, "datasets": datasets}))


class Soak:
    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.cluster = cluster
        self.random = random.Random(seed)
        self.lock = threading.Lock()  # Held while a process is being replaced.
        self.ending = threading.Event()
        self.spares_master = False
        self.kills = {"master": 0, "workers": 0}
        self.restart_seconds = 0.0
        self.retries = 0
        self.expected = {name: self.output_of(name, name) for name in STEPS}

    def output_of(self, kind: str, name: str) -> bytes:
        out = self.cluster.folder / "out" / f"{name}.csv"
        status = self.cluster.ask("run", f"{kind}.yaml", "-p", f"out={out}", "--cache", "off")
        if status["status"] != "succeeded":
            sys.exit(f"job {name} ({kind}) {status['status']}: {status.get('message')}")
        self.retries += status["retries"]
        content = out.read_bytes()
        out.unlink()
        return content

    def run_job(self, number: int) -> None:
        kind = list(STEPS)[number % len(STEPS)]
        if self.output_of(kind, str(number)) != self.expected[kind]:
            sys.exit(f"job {number} ({kind}) wrote other rows than the fault-free run")

    def kill_at_random(self) -> None:
        while not self.ending.wait(self.random.uniform(0.2, 1.2)):
            with self.lock:
                if self.random.random() < 0.3 and not self.spares_master:
                    self.cluster.master.kill()
                    started = time.perf_counter()
                    self.cluster.start_master()
                    self.restart_seconds = time.perf_counter() - started
                    self.kills["master"] += 1
                else:
                    victim = self.random.choice(VICTIMS)
                    self.cluster.workers[victim].kill()
                    self.cluster.start_worker(victim)
                    self.kills["workers"] += 1

    def usage(self) -> dict[str, float]:
        with self.lock:
            servers = {"master": self.cluster.master, "worker": self.cluster.workers["steady"]}
            usage = {f"{name} MB": server.resident_megabytes() for name, server in servers.items()}
            usage |= {f"{name} descriptors": server.descriptors() for name, server in servers.items()}
            usage["scratch MB"] = sum(path.stat().st_size for path in self.cluster.scratch.rglob("*")) / 1e6
        return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Cluster(args.sluice, Path(folder)) as cluster:
        write_jobs(cluster.folder)
        cluster.start_master("--lease", 2)
        for name in ["steady", *VICTIMS]:
            cluster.start_worker(name)
        soak = Soak(cluster, args.seed)
        killer = threading.Thread(target=soak.kill_at_random)
        killer.start()
        samples = []
        try:
            for report in range(REPORTS):
                soak.spares_master = report >= REPORTS // 2
                end = args.jobs * (report + 1) // REPORTS
                with ThreadPoolExecutor(2) as clients:
                    list(clients.map(soak.run_job, range(args.jobs * report // REPORTS, end)))
                samples.append(soak.usage())
                figures = ", ".join(f"{value:.0f} {name}" for name, value in samples[-1].items())
                print(f"{end} exact; {figures}; last restart {soak.restart_seconds:.2f} s", flush=True)
        finally:
            soak.ending.set()
            killer.join()
        print(f"killed {soak.kills['workers']} workers and {soak.kills['master']} masters; {soak.retries} retries")
        if leftovers := list((cluster.folder / "out").iterdir()):
            sys.exit(f"staging is left: {leftovers}")
        for name, value in samples[-1].items():
            allowed = GROWTH_ALLOWED.get(name) or GROWTH_ALLOWED[name.split()[-1]]
            if value > max(sample[name] for sample in samples[: REPORTS * 3 // 4]) + allowed:
                sys.exit(f"{name} keeps growing")


if __name__ == "__main__":
    main()
