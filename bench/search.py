#!/usr/bin/env python3
"""Compare exhaustive, heuristic and greedy search on generated workflows of several sizes."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import yaml

Steps = list[dict[str, Any]]
MODES = ["exhaustive", "heuristic", "greedy"]


def write_tables(folder: Path) -> None:
    numbers = random.Random(0)
    for name, rows in {"facts": 40_000, "more": 15_000, "dimension": 6000}.items():
        lines = (f"{i % 6000},{numbers.randrange(1000)},{numbers.randrange(1000)},word {i}\n" for i in range(rows))
        (folder / f"{name}.csv").write_text("k,x,y,s\n" + "".join(lines))


class Generator:
    """A fact table that is united with others and joined to dimensions, with steps in no useful order."""

    def __init__(self, seed: int) -> None:
        # Nothing that drops rows may pass a check, so workflows with many of them have few enough states to visit all.
        self.check_share = [0.1, 0.3, 0.5, 0.7][seed % 4]
        self.random = random.Random(seed)
        self.datasets: dict[str, Any] = {}
        self.count = 0

    def unary(self, columns: dict[str, list[str]]) -> dict[str, Any]:
        self.count += 1
        number, text = self.random.choice(columns["numbers"]), self.random.choice(columns["texts"])
        kind = self.random.random()
        if kind < 0.35:
            columns["texts"].append(f"t{self.count}")
            function = self.random.choice(["md5", "upper", "reverse", "sha256"])
            return {"derive": {f"t{self.count}": f"{function}({text} || '{self.count}')"}}
        if kind < 0.6:
            return {"filter": f"md5({text} || '{self.count}') < '{self.random.choice('8acdef')}'"}
        return {"filter": f"{number} < {self.random.randint(300, 999)}"}

    def other(self, table: str, steps: Steps) -> str:
        name = f"d{len(self.datasets)}"
        self.datasets[name] = {"read": f"{table}.csv", "steps": steps}
        self.count += 2
        return name

    def workflow(self, activities: int) -> dict[str, Any]:
        columns = {"numbers": ["x", "y"], "texts": ["s"]}
        steps: Steps = [self.unary(columns) for _ in range(self.random.randint(1, 2))]
        self.count += len(steps) + 2
        steps.append({"union": self.other("more", list(steps))})
        while self.count < activities:
            kind = self.random.random()
            if kind < 0.2:
                own = {"numbers": [f"x{self.count}"], "texts": [f"s{self.count}"]}
                rename = {"rename": {"x": own["numbers"][0], "s": own["texts"][0]}}
                before: Steps = [rename, {"drop": ["y"]}, *(self.unary(own) for _ in range(self.random.randint(0, 2)))]
                steps.append({"join": {"with": self.other("dimension", before), "on": ["k"]}})
                columns = {name: columns[name] + own[name] for name in columns}
            elif kind < 0.2 + 0.8 * self.check_share:
                self.count += 1
                steps.append({"check": "k is not null"})
            else:
                steps.append(self.unary(columns))
        return {"datasets": self.datasets | {"result": {"read": "facts.csv", "steps": steps, "write": "out.parquet"}}}


def explain(program: Path, folder: Path, mode: str) -> Any:
    command: list[str | Path] = [program, "explain", folder / "job.yaml", "--json", "--state", folder / "state"]
    return json.loads(subprocess.run([*command, "--optimizer", mode], capture_output=True, check=True).stdout)


def report(size: int, plans: list[dict[str, Any]]) -> None:
    finished = [by_mode for by_mode in plans if by_mode["exhaustive"]["within_budget"]]
    for mode in MODES:
        own = [by_mode[mode] for by_mode in plans]
        states = statistics.median(plan["states_visited"] for plan in own)
        cost = statistics.geometric_mean(plan["cost"] / plan["cost_as_written"] for plan in own)
        times = [plan["search_seconds"] * 1000 for plan in own]
        gaps = [by_mode[mode]["cost"] / by_mode["exhaustive"]["cost"] - 1 for by_mode in finished]
        gap = f"{max(gaps):.2%} of {len(finished)}" if gaps else "-"
        milliseconds = f"{statistics.median(times):.1f} | {max(times):.1f}"
        print(f"| {size} | {mode} | {states:,.0f} | {cost:.3f} | {milliseconds} | {gap} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[12, 20, 40, 70, 700], help="activities")
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--workflows", type=int, default=12, help="of each size")
    args = parser.parse_args()
    print("| activities | search | states | cost / as written | median ms | most ms | worst gap to the optimum |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tables(folder)
        for size in args.sizes:
            plans = []
            for seed in range(args.workflows):
                (folder / "job.yaml").write_text(yaml.safe_dump(Generator(seed).workflow(size), sort_keys=False))
                plans.append({mode: explain(args.sluice, folder, mode) for mode in MODES})
            report(size, plans)


if __name__ == "__main__":
    main()
