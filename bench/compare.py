#!/usr/bin/env python3
"""Time sluice beside its peers on the jobs in jobs/, and check its results against DuckDB's.

sluice is timed as a whole process, with empty state, so no cache or statistic carries over.
The peers are timed without their start-up. Runs alternate, and the median counts.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from runner import HERE, benchmark_data, script, time_sluice, warm


def measure(program: Path, workflow: Path, data: Path, peers: list[str], runs: int) -> tuple[dict[str, float], int]:
    seconds: dict[str, list[float]] = {name: [] for name in ["sluice", *peers]}
    peak_megabytes = 0
    job = workflow.stem
    warm(data)
    for run in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            arguments = [str(workflow), "-p", f"data={data}", "-p", f"out={scratch / 'sluice'}"]
            elapsed, megabytes = time_sluice(program, arguments, scratch)
            seconds["sluice"].append(elapsed)
            peak_megabytes = max(peak_megabytes, megabytes)
            for peer in peers:
                seconds[peer].append(float(script("peers.py", peer, job, data, scratch / peer)))
            if run == 0:
                script("verify.py", scratch / "duckdb", scratch / "sluice")
    return {name: statistics.median(values) for name, values in seconds.items()}, peak_megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=sorted(path.stem for path in (HERE / "jobs").glob("*.yaml")))
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--spark", action="store_true", help="also time Spark, which is slow")
    parser.add_argument("--sql", action="store_true", help="run the jobs as written in SQL")
    args = parser.parse_args()
    if not args.sluice.is_file():
        sys.exit(f"{args.sluice} is not built")

    data = benchmark_data(args.scale, args.seed)
    peers = ["duckdb", "polars", *(["spark"] if args.spark else [])]
    print("".join(f"{word:>10}" for word in ["job", "sluice", *peers, "speed-up", "peak MB"]))
    ratios = {}
    for job in args.jobs:
        workflow = HERE / "jobs" / f"{job}.{'sql' if args.sql else 'yaml'}"
        seconds, megabytes = measure(args.sluice.resolve(), workflow, data, peers, args.runs)
        ratios[job] = min(seconds[peer] for peer in peers) / seconds["sluice"]
        times = "".join(f"{value:>10.2f}" for value in seconds.values())
        print(f"{job:>10}{times}{ratios[job]:>9.2f}x{megabytes:>10}", flush=True)
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    print(f"over the fastest peer: geometric mean {mean:.2f}x, worst {ratios[worst]:.2f}x ({worst})")


if __name__ == "__main__":
    main()
