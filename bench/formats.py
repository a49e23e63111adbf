#!/usr/bin/env python3
"""Time each file format, in and out, beside its peers. The other side of every copy is Parquet."""

import argparse
import html
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import polars as pl
from lxml import etree
from runner import benchmark_data, time_sluice

WRITTEN = ["csv", "csv.gz", "csv.zst", "jsonl", "json", "parquet", "arrow"]
MARKUP_ROWS = 200_000

Peer = Callable[[Path, Path], object]


def with_duckdb(source: Path, target: Path) -> None:
    options = {".json": "(FORMAT json, ARRAY true)", ".jsonl": "(FORMAT json)"}.get(target.suffix, "")
    duckdb.connect(config={"preserve_insertion_order": False}).execute(
        f"COPY (FROM '{source}') TO '{target}' {options}"
    )


def with_polars(source: Path, target: Path) -> None:
    if source.suffix == ".jsonl":
        frame = pl.scan_ndjson(source)
    elif ".csv" in source.suffixes:
        frame = pl.scan_csv(source)
    else:
        frame = pl.scan_ipc(source) if source.suffix == ".arrow" else pl.scan_parquet(source)
    if target.suffix == ".parquet":
        frame.sink_parquet(target, compression="snappy")
    elif target.suffix == ".arrow":
        frame.sink_ipc(target)
    elif target.suffix == ".csv":
        frame.sink_csv(target)
    else:
        frame.sink_ndjson(target)


def with_lxml(source: Path, _: Path) -> None:
    """Only collects the cells, and writes nothing."""
    is_page = source.suffix == ".html"
    for _event, row in etree.iterparse(str(source), tag="tr" if is_page else "row", html=is_page):
        [cell.text for cell in row]
        row.clear()


def peers_of(kind: str, writing: bool) -> dict[str, Peer]:
    if kind in ("xml", "html"):
        return {"lxml": with_lxml}
    peers: dict[str, Peer] = {} if kind == "arrow" else {"DuckDB": with_duckdb}
    return peers if kind == "json" or (writing and "." in kind) else peers | {"Polars": with_polars}


def write_markup(table: Path, folder: Path) -> None:
    frame = pl.read_parquet(table, n_rows=MARKUP_ROWS)
    rows = [["" if cell is None else html.escape(str(cell)) for cell in row] for row in frame.iter_rows()]
    records = (
        "".join(f"<{name}>{cell}</{name}>" for name, cell in zip(frame.columns, row, strict=True)) for row in rows
    )
    (folder / "copy.xml").write_text("<rows><row>" + "</row>\n<row>".join(records) + "</row></rows>")
    lines = ("<tr><td>" + "<td>".join(row) for row in rows)
    (folder / "copy.html").write_text("<table><tr><th>" + "<th>".join(frame.columns) + "\n".join(lines) + "</table>")


def report(program: Path, name: str, source: Path, target: Path, peers: dict[str, Peer], runs: int) -> None:
    scratch = target.parent
    (scratch / "job.yaml").write_text(f"datasets: {{copy: {{read: '{source}', write: '{target}'}}}}")
    seconds: dict[str, list[float]] = {engine: [] for engine in [*peers, "sluice"]}
    for _ in range(runs):
        for engine, peer in peers.items():
            started = time.perf_counter()
            peer(source, target)
            seconds[engine].append(time.perf_counter() - started)
            target.unlink(missing_ok=True)
        seconds["sluice"].append(time_sluice(program, [scratch / "job.yaml"], scratch)[0])
    medians = {engine: statistics.median(times) for engine, times in seconds.items()}
    best = min(peers, key=medians.__getitem__)
    print(
        f"| {name} | {medians['sluice']:.2f} | {best} {medians[best]:.2f} | {medians[best] / medians['sluice']:.1f}x |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    print("| format | sluice | faster peer | speed-up |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = folder / "table.parquet"
        duckdb.execute(f"COPY (FROM '{benchmark_data()}/sales.parquet' LIMIT {args.rows}) TO '{table}'")
        write_markup(table, folder)
        for kind in [*WRITTEN, "xml", "html"]:
            copy = folder / f"copy.{kind}"
            if kind in WRITTEN:
                report(args.sluice, f"{kind} out", table, copy, peers_of(kind, True), args.runs)
            report(args.sluice, f"{kind} in", copy, folder / "back.parquet", peers_of(kind, False), args.runs)


if __name__ == "__main__":
    main()
