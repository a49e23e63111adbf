#!/usr/bin/env python3
"""Time sluice beside DuckDB and Polars on data of other shapes than the main benchmark's, with no declared types."""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import yaml
from runner import script, time_sluice, warm


@dataclass
class Shape:
    table: str  # The input, as a SELECT over i, where r(k, n) is a random number below n.
    rows: int
    file: str = "in.csv"
    copy_options: str = ""
    other: str = ""  # A second input, over the same i, that is joined to it.
    steps: list[dict[str, Any]] = field(default_factory=list)
    sql: str = "FROM t"
    polars: Callable[[pl.LazyFrame, pl.LazyFrame], pl.LazyFrame] = lambda table, _: table


def keyed(key: str, names: list[str]) -> Shape:
    """Rows that are joined by a key to a table an eighth of their number, and summed by it."""
    keys = ", ".join(names)
    return Shape(
        f"SELECT {key.replace('$', 'r(1, 500000)')}, r(2, 1000) AS x",
        4_000_000,
        other=f"SELECT {key.replace('$', 'i')}, r(3, 100) AS y",
        steps=[
            {"join": {"with": "u", "on": names}},
            {"aggregate": {"by": names, "values": {"n": "count(*)", "m": "max(x + y)"}}},
        ],
        sql=f"SELECT {keys}, count(*) AS n, max(x + y) AS m FROM t JOIN u USING ({keys}) GROUP BY ALL",
        polars=lambda t, u: t.join(u, names).group_by(names).agg(n=pl.len(), m=(pl.col("x") + pl.col("y")).max()),
    )


def columns(count: int, expression: Callable[[int], str]) -> str:
    return "SELECT " + ", ".join(f"{expression(k)} AS c{k}" for k in range(count))


def mixed(k: int) -> str:
    return [
        f"r({k}, 100000)",
        f"'item ' || r({k}, 300)",
        f"DATE '2001-01-01' + r({k}, 9000)::INT",
        f"md5(r({k}, 1e9)::TEXT)[:11] || 'x'",
    ][k % 4]


PROSE = """'line ' || md5(i::TEXT) || chr(10) || repeat('a "quoted" word, and ' || r(1, 1000), 3 + r(2, 20))
    || md5(r(3, 1e9)::TEXT)"""
ALPHABETS = "['Größe ', 'Привет мир ', '東京都港区', 'γειά σου 😀']"

SHAPES = {
    "200 columns": Shape(columns(200, mixed), 100_000),
    "long text with quoted line ends": Shape(f"SELECT i, {PROSE} AS body", 500_000),
    "CRLF": Shape(columns(12, mixed), 1_500_000, copy_options=", new_line e'\\r\\n'"),
    "non-ASCII text": Shape(
        columns(6, lambda k: f"{ALPHABETS}[r({k}, 4) + 1] || r({k + 9}, {10 ** (k + 1)})"), 1_500_000
    ),
    "doubles and long negative numbers": Shape(
        columns(8, lambda k: f"r({k}, 1e15) / 7919 - 5e10" if k % 2 else f"-r({k}, 7e16)"), 1_200_000
    ),
    "sparse keys": keyed("($ * 2654435761) % 999999999989 AS k", ["k"]),
    "text keys": keyed("'key-' || md5($::TEXT)[:16] AS k", ["k"]),
    "composite keys": keyed("$ // 700 AS a, 'part ' || $ % 700 AS b", ["a", "b"]),
    "many NULLs": Shape(columns(24, lambda k: f"CASE WHEN r({k + 50}, 10) = 0 THEN {mixed(k)} END") + ", i", 2_500_000),
    "5,000 small files": Shape(
        f"{columns(8, mixed)}, i // 100 AS part", 500_000, "in", ", format csv, partition_by part"
    ),
    "gzip input": Shape(columns(12, mixed), 600_000, "in.csv.gz"),
    "Parquet to Parquet": Shape(columns(12, mixed), 3_000_000, "in.parquet"),
    "full sort": Shape(
        columns(8, mixed),
        2_500_000,
        steps=[{"sort": ["c1", "c0"]}],
        sql="FROM t ORDER BY c1, c0",
        polars=lambda t, _: t.sort("c1", "c0"),
    ),
}


def generate(shape: Shape, folder: Path) -> str:
    """Returns the path or glob of the input."""
    if not folder.exists():
        partial = folder.with_name(folder.name + "-partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        db = duckdb.connect()
        db.execute("CREATE MACRO r(k, n) AS ((hash(i * 999983 + k * 104729) >> 7) % n::UBIGINT)::BIGINT")
        table = f"{shape.table} FROM range({shape.rows}) t(i)"
        other = f"{shape.other} FROM range({shape.rows // 8}) t(i)" if shape.other else "SELECT 1 AS i"
        db.execute(f"COPY ({table}) TO '{partial / shape.file}' (overwrite{shape.copy_options})")
        db.execute(f"COPY ({other}) TO '{partial}/u.csv'")
        for index, path in enumerate(sorted(partial.glob("in/*/*.csv"))):
            path.rename(partial / "in" / f"{index}.csv")
        partial.rename(folder)
    return str(folder / shape.file) + ("/*.csv" if shape.file == "in" else "")


def time_duckdb(shape: Shape, source: str, other: Path, out: Path) -> float:
    db = duckdb.connect()
    db.execute(f"SET preserve_insertion_order = {'ORDER BY' in shape.sql}")
    started = time.perf_counter()
    db.execute(f"COPY (WITH t AS (FROM '{source}'), u AS (FROM '{other}') {shape.sql}) TO '{out}'")
    return time.perf_counter() - started


def time_polars(shape: Shape, source: str, other: Path, out: Path) -> float:
    started = time.perf_counter()
    table = pl.scan_parquet(source) if source.endswith(".parquet") else pl.scan_csv(source, try_parse_dates=True)
    frame = shape.polars(table, pl.scan_csv(other))
    frame.sink_parquet(out, compression="snappy", maintain_order="ORDER BY" in shape.sql, engine="streaming")
    return time.perf_counter() - started


def measure(program: Path, shape: Shape, folder: Path, runs: int, verify: bool) -> list[float]:
    source, other = generate(shape, folder), folder / "u.csv"
    warm(folder)
    seconds: list[list[float]] = [[], [], []]
    for run in range(runs):
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            (scratch / "duckdb").mkdir()
            datasets = {
                "u": {"read": str(other)},
                "t": {"read": source, "steps": shape.steps, "write": "sluice/out.parquet"},
            }
            (scratch / "job.yaml").write_text(yaml.safe_dump({"datasets": datasets}, sort_keys=False))
            seconds[0].append(time_sluice(program, [scratch / "job.yaml"], scratch)[0])
            seconds[1].append(time_duckdb(shape, source, other, scratch / "duckdb/out.parquet"))
            seconds[2].append(time_polars(shape, source, other, scratch / "polars.parquet"))
            if verify and run == 0:
                script("verify.py", scratch / "duckdb", scratch / "sluice")
    return [statistics.median(values) for values in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-verify", action="store_true", help="skip comparing rows and file size with DuckDB's")
    args = parser.parse_args()
    print("| shape | sluice | DuckDB | Polars | speed-up |")
    for name in args.shapes:
        folder = Path(tempfile.gettempdir()) / "sluice-shapes" / "".join(filter(str.isalnum, name))
        own, *peers = measure(args.sluice.resolve(), SHAPES[name], folder, args.runs, not args.no_verify)
        print(f"| {name} | {own:.2f} | {peers[0]:.2f} | {peers[1]:.2f} | {min(peers) / own:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
