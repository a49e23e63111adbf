#!/usr/bin/env python3
"""Time sluice beside its peers on the jobs in jobs/, and check its results against DuckDB's.

sluice is timed as a whole process, with empty state, so no cache or statistic carries over.
The peers are timed without their start-up. Runs alternate, and the median counts.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent


def script(name: str, *args: object) -> str:
    done = subprocess.run([sys.executable, HERE / name, *map(str, args)], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{name} {args[0]}: {done.stderr.strip()}")
    return done.stdout


def time_sluice(program: Path, job: str, data: Path, scratch: Path) -> tuple[float, int]:
    """Returns seconds and peak resident megabytes."""
    command: list[str | Path] = [
        program,
        "run",
        HERE / "jobs" / f"{job}.yaml",
        "-p",
        f"data={data}",
        "-p",
        f"out={scratch / 'sluice'}",
        "--state",
        scratch / "state",
    ]
    with open(scratch / "log", "w") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{job}: sluice failed: {(scratch / 'log').read_text().strip()}")
    return seconds, usage.ru_maxrss // 1024


def measure(program: Path, job: str, data: Path, peers: list[str], runs: int) -> tuple[dict[str, float], int]:
    seconds: dict[str, list[float]] = {name: [] for name in ["sluice", *peers]}
    peak_megabytes = 0
    for run in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            os.sync()  # Keeps the peers' unwritten pages out of sluice's own syncs.
            elapsed, megabytes = time_sluice(program, job, data, scratch)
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
    args = parser.parse_args()
    if not args.sluice.is_file():
        sys.exit(f"{args.sluice} is not built")

    data = Path(tempfile.gettempdir()) / f"sluice-bench-{args.scale:g}-{args.seed}"
    if not data.exists():
        partial = data.with_name(data.name + "-partial")
        script("generate.py", partial, "--scale", args.scale, "--seed", args.seed)
        shutil.move(partial, data)

    peers = ["duckdb", "polars", *(["spark"] if args.spark else [])]
    print("".join(f"{word:>10}" for word in ["job", "sluice", *peers, "speed-up", "peak MB"]))
    ratios = {}
    for job in args.jobs:
        seconds, megabytes = measure(args.sluice.resolve(), job, data, peers, args.runs)
        ratios[job] = min(seconds[peer] for peer in peers) / seconds["sluice"]
        times = "".join(f"{value:>10.2f}" for value in seconds.values())
        print(f"{job:>10}{times}{ratios[job]:>9.2f}x{megabytes:>10}", flush=True)
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    print(f"over the fastest peer: geometric mean {mean:.2f}x, worst {ratios[worst]:.2f}x ({worst})")


if __name__ == "__main__":
    main()
