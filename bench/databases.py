#!/usr/bin/env python3
"""Time loads of the benchmark's sales table, and an extract, beside each database's own client."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from runner import benchmark_data
from servers import Mysql, Postgres

COLUMNS = """sale_id bigint, order_id bigint, customer_id bigint, product_id bigint, store_code {0}, quantity bigint,
    unit_price decimal(10,2), discount decimal(4,2), sold_on date, updated_at {1}, shipped_us {0}, status {0},
    channel {0}, note {0}"""
TYPES = "columns={unit_price: 'decimal(10,2)', discount: 'decimal(4,2)', shipped_us: text}"


class Race:
    def __init__(self, program: Path, sales: Path, scratch: Path, runs: int) -> None:
        self.program, self.sales, self.scratch, self.runs = program, sales, scratch, runs

    def copy(self, *words: str) -> None:
        command = [str(self.program), "copy", *words, "--state", str(self.scratch / "state")]
        subprocess.run(command, check=True, capture_output=True)

    def load(self, url: str) -> None:
        self.copy(str(self.sales), f"{url}#sales", "--read", TYPES)

    def report(self, name: str, before: Callable[[], object], *rivals: Callable[[], object]) -> None:
        seconds: list[list[float]] = [[], []]
        for _ in range(self.runs):
            for times, rival in zip(seconds, rivals, strict=True):
                before()
                os.sync()
                started = time.perf_counter()
                rival()
                times.append(time.perf_counter() - started)
        client, sluice = map(statistics.median, seconds)
        print(f"| {name} | {client:.2f} | {sluice:.2f} | {client / sluice:.2f}x |", flush=True)

    def postgres(self) -> None:
        with Postgres("max_wal_size=8GB") as db:
            create = f"create table sales ({COLUMNS.format('text', 'timestamp')});"
            self.report(
                "PostgreSQL load",
                lambda: db.sql("drop table if exists sales; checkpoint"),
                lambda: db.sql(f"{create}\n\\copy sales from '{self.sales}' csv header"),
                lambda: self.load(db.url),
            )
            db.sql("vacuum analyze sales; checkpoint")
            self.report(
                "PostgreSQL extract",
                lambda: list(map(os.unlink, self.scratch.glob("sales.*"))),
                lambda: db.sql(f"\\copy sales to '{self.scratch}/sales.csv' csv header"),
                lambda: self.copy(f"{db.url}#sales", f"{self.scratch}/sales.parquet"),
            )

    def mysql(self) -> None:
        with Mysql(
            "local-infile=on", "skip-log-bin", "innodb-redo-log-capacity=4G", "innodb-buffer-pool-size=2G"
        ) as db:
            create = f"create table sales ({COLUMNS.format('longtext', 'datetime(6)')});"
            fields = "fields terminated by ',' optionally enclosed by '\"' escaped by '' ignore 1 lines"
            self.report(
                "MySQL load",
                lambda: db.sql("drop table if exists sales"),
                lambda: db.sql(f"{create} load data local infile '{self.sales}' into table sales {fields}"),
                lambda: self.load(db.url),
            )

    def sqlite(self) -> None:
        path = self.scratch / "sales.db"
        script = (
            f"create table sales ({COLUMNS.format('text', 'timestamp')});\n.import --csv --skip 1 {self.sales} sales"
        )
        client = [f"{os.environ['SLUICE_SERVERS']}/bin/sqlite3", str(path)]
        self.report(
            "SQLite load",
            lambda: path.unlink(missing_ok=True),
            lambda: subprocess.run(client, input=script, text=True, check=True),
            lambda: self.load(f"sqlite:{path}"),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="*", default=["postgres", "mysql", "sqlite"])
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    print("| job | its own client | sluice | speed-up |")
    with tempfile.TemporaryDirectory() as folder:
        race = Race(args.sluice.resolve(), benchmark_data(args.scale) / "sales.csv", Path(folder), args.runs)
        for name in args.databases:
            getattr(race, name)()


if __name__ == "__main__":
    main()
