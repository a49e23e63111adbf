"""What the benchmarks share: the generated data, and one timed run of sluice."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent


def script(name: str, *args: object) -> str:
    done = subprocess.run([sys.executable, HERE / name, *map(str, args)], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{name} {args[0]}: {done.stderr.strip()}")
    return done.stdout


def benchmark_data(scale: float = 1, seed: int = 1) -> Path:
    """The folder of input files, which are generated on first use."""
    data = Path(tempfile.gettempdir()) / f"sluice-bench-{scale:g}-{seed}"
    if not data.exists():
        partial = data.with_name(data.name + "-partial")
        script("generate.py", partial, "--scale", scale, "--seed", seed)
        shutil.move(partial, data)
    return data


def warm(place: Path) -> None:
    """Brings a file, or a folder's, into the page cache, so that whoever reads first need not wait for the disk."""
    for path in place.rglob("*.*") if place.is_dir() else [place]:
        with open(path, "rb") as file:
            while file.read(1 << 20):
                pass


def time_sluice(program: Path, arguments: Sequence[str | Path], scratch: Path) -> tuple[float, int]:
    """Runs `sluice run` with empty state. Returns seconds and peak resident megabytes."""
    shutil.rmtree(scratch / "state", ignore_errors=True)
    os.sync()  # Keeps the unwritten pages of others out of sluice's own syncs.
    with open(scratch / "log", "w") as log:
        started = time.perf_counter()
        process = subprocess.Popen([program, "run", *arguments, "--state", scratch / "state"], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{arguments[0]}: sluice failed: {(scratch / 'log').read_text().strip()}")
    return seconds, usage.ru_maxrss // 1024
