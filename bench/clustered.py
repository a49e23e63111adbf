#!/usr/bin/env python3
"""Time the benchmark's jobs on a master and two one-thread worker processes, beside an embedded run on two threads."""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from cluster import Cluster
from runner import HERE, benchmark_data, time_sluice, warm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=sorted(path.stem for path in (HERE / "jobs").glob("*.yaml")))
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    data = benchmark_data(args.scale)
    warm(data)
    print("| job | embedded | cluster | ratio |")
    with tempfile.TemporaryDirectory() as name, Cluster(args.sluice, Path(name)) as cluster:
        cluster.start_master()
        for worker in ("one", "two"):
            cluster.start_worker(worker)
        places = [["--threads", "2"], ["--master", cluster.address, "--key", str(cluster.state / "admin.key")]]
        for job in args.jobs:
            words = [
                str(HERE / "jobs" / f"{job}.yaml"),
                "-p",
                f"data={data}",
                "-p",
                f"out={name}/out",
                "--cache",
                "off",
            ]
            seconds: list[list[float]] = [[], []]
            for _ in range(args.runs):
                for times, place in zip(seconds, places, strict=True):
                    shutil.rmtree(f"{name}/out", ignore_errors=True)
                    times.append(time_sluice(args.sluice, [*words, *place], Path(name))[0])
            embedded, clustered = map(statistics.median, seconds)
            print(f"| {job} | {embedded:.2f} | {clustered:.2f} | {clustered / embedded:.2f} |", flush=True)


if __name__ == "__main__":
    main()
