"""Times a sort, a large join and a distinct with and without a memory limit, and checks that their rows are the same.

python bench/memory.py [--scale 1] [--memory 200MB] [JOB ...]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from runner import HERE, benchmark_data, time_sluice, warm

JOBS = {path.stem: path for path in [*sorted((HERE / "memory_jobs").glob("*.yaml")), HERE / "jobs" / "convert.yaml"]}

# In a process of its own, since a child's peak memory starts at its parent's.
DIGEST = """
import duckdb, sys
duckdb.sql("set enable_progress_bar = false")
order = ", file_row_number" if sys.argv[2] == "ordered" else ""
source = f"read_parquet('{sys.argv[1]}/*.parquet')"
print(duckdb.sql(f"select count(*), sum(hash(*columns(*){order})) from {source}").fetchone())
"""


def digest(folder: Path, *, ordered: bool) -> bytes:
    return subprocess.check_output([sys.executable, "-c", DIGEST, folder, "ordered" if ordered else "any"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--program", type=Path, default=HERE.parent / "build" / "sluice")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--memory", default="200MB")
    options = parser.parse_args()
    data = benchmark_data(options.scale)

    print(f"| job | seconds | peak MiB | seconds in {options.memory} | peak MiB | slower by |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        for job in options.jobs:
            figures, digests = [], set()
            for limit in ([], ["--memory", options.memory]):
                arguments: list[str | Path] = [JOBS[job], "-p", f"data={data}", "-p", f"out={out}", *limit]
                warm(data / "sales.csv")
                figures.append(time_sluice(options.program, arguments, Path(folder)))
                digests.add(digest(out, ordered=job in ("sort", "convert")))
                shutil.rmtree(out)
            if len(digests) > 1:
                sys.exit(f"{job}: the rows differ under the limit")
            cells = " | ".join(f"{seconds:.2f} | {peak}" for seconds, peak in figures)
            print(f"| {job} | {cells} | {figures[1][0] / figures[0][0]:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
