#!/usr/bin/env python3
"""Time the workflows of careless.yaml as written, as optimised, and in the best order written by hand."""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

import yaml
from runner import HERE, benchmark_data, script, time_sluice, warm

TABLES = ["sales", "orders", "customers", "products", "stores"]
# The hand-made order is timed both ways, and the faster counts.
VARIANTS = [("careless", "off"), ("careless", "heuristic"), ("best", "off"), ("best", "heuristic")]


def median_seconds(program: Path, case: dict[str, Any], data: Path, runs: int) -> list[float]:
    seconds: list[list[float]] = [[] for _ in VARIANTS]
    warm(data)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for _ in range(runs):
            for index, (order, mode) in enumerate(VARIANTS):
                datasets = {table: {"read": str(data / f"{table}.csv")} for table in TABLES} | case[order]
                datasets["result"] = datasets["result"] | {"write": f"{index}/result.parquet"}
                (scratch / "job.yaml").write_text(yaml.safe_dump({"datasets": datasets}, sort_keys=False))
                seconds[index].append(time_sluice(program, [scratch / "job.yaml", "--optimizer", mode], scratch)[0])
        for index in (1, 2):
            script("verify.py", scratch / "0", scratch / str(index))
    return [statistics.median(values) for values in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    gains = []
    print("| workflow | optimiser off | optimised | by hand | gain | over the hand-made order |")
    for name, case in yaml.load((HERE / "careless.yaml").read_text(), yaml.BaseLoader).items():
        off, optimised, *by_hand = median_seconds(args.sluice, case, benchmark_data(), args.runs)
        gains.append(off / optimised)
        times = f"{off:.2f} | {optimised:.2f} | {min(by_hand):.2f}"
        print(f"| {name} | {times} | {gains[-1]:.1f}x | {optimised / min(by_hand) - 1:+.0%} |", flush=True)
    print(f"geometric mean gain {statistics.geometric_mean(gains):.1f}x")


if __name__ == "__main__":
    main()
