#!/usr/bin/env python3
"""Time a repeated mix of workflows without the cache, with it, and with eviction by recency in the same room.

The room is half of what the candidates take, which is measured by keeping them all. Each round runs every workflow
once, in a seeded order. The first three rounds fill the cache; the time of those after them is given apart.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from runner import HERE, benchmark_data, warm

FILLING_ROUNDS = 3


class Mix:
    def __init__(self, program: Path, jobs: list[list[str]], scratch: Path) -> None:
        self.program = program
        self.jobs = jobs
        self.scratch = scratch

    def run(self, job: list[str], state: str, *options: str) -> float:
        shutil.rmtree(self.scratch / "out", ignore_errors=True)
        os.sync()
        started = time.perf_counter()
        words = [str(self.program), "run", *job, "--state", str(self.scratch / state), *options]
        subprocess.run(words, check=True, capture_output=True)
        return time.perf_counter() - started

    def candidate_bytes(self) -> int:
        """Each workflow keeps all its candidates in a state of its own. Those that several share count once."""
        sizes: dict[str, int] = {}
        for job in self.jobs:
            for _ in range(FILLING_ROUNDS):
                self.run(job, "all", "--cache", "lru", "--cache-size", "1000GB")
            listed = subprocess.check_output([self.program, "cache", "--json", "--state", self.scratch / "all"])
            sizes |= {entry["entry"]: entry["bytes"] for entry in json.loads(listed)}
            shutil.rmtree(self.scratch / "all")
        return sum(sizes.values())

    def rounds(self, count: int, room_bytes: int) -> dict[str, list[float]]:
        """The seconds of each round, by mode. The modes take turns, so that they meet the same machine."""
        seconds: dict[str, list[float]] = {"off": [], "on": [], "lru": []}
        for number in range(count):
            order = random.Random(number).sample(self.jobs, len(self.jobs))
            for mode, times in seconds.items():
                times.append(
                    sum(self.run(job, mode, "--cache", mode, "--cache-size", str(room_bytes)) for job in order)
                )
        return seconds

    def first_run_cost(self, runs: int) -> float:
        ratios = []
        for job in self.jobs:
            for number in range(runs):
                seconds = {}
                for mode in ("on", "off") if number % 2 else ("off", "on"):
                    shutil.rmtree(self.scratch / "first", ignore_errors=True)
                    seconds[mode] = self.run(job, "first", "--cache", mode)
                ratios.append(seconds["on"] / seconds["off"])
        return statistics.median(ratios) - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workflows", nargs="*", help="in place of the eight jobs")
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--first-runs", type=int, default=4)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [[path] for path in args.workflows]
        if not jobs:
            data = benchmark_data()
            warm(data)
            jobs = [[str(path), "-p", f"data={data}", "-p", f"out={scratch}/out"] for path in HERE.glob("jobs/*.yaml")]
        mix = Mix(args.sluice, sorted(jobs), Path(scratch))
        room_bytes = mix.candidate_bytes() // 2
        print(f"room: {room_bytes / 1e6:.0f} MB\n| --cache | seconds a round, filling | after that | speed-up |")
        seconds = mix.rounds(args.rounds, room_bytes)
        later = {mode: statistics.mean(times[FILLING_ROUNDS:]) for mode, times in seconds.items()}
        for mode, times in seconds.items():
            filling = statistics.mean(times[:FILLING_ROUNDS])
            print(f"| {mode} | {filling:.2f} | {later[mode]:.2f} | {later['off'] / later[mode]:.2f}x |", flush=True)
        if args.first_runs:
            print(f"a first run takes {mix.first_run_cost(args.first_runs):+.1%} with the cache on")


if __name__ == "__main__":
    main()
