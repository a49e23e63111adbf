#!/usr/bin/env python3
"""Time each kind of step, from Parquet to Parquet: in YAML, in SQL, and in YAML on a cluster, beside DuckDB.

The SQL is the same text for both engines, and every result is compared with DuckDB's.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import duckdb
import yaml
from cluster import Cluster
from runner import time_sluice

TABLES = {
    "t": """SELECT i AS id, r(1, $n // 10) AS owner, 'depot ' || r(2, 60) AS depot,
        (r(3, 1e6) / 100)::DECIMAL(9,2) AS fee, DATE '2019-01-01' + r(4, 2000)::INT AS day,
        r(5, 1e4) || '/' || md5(i::TEXT)[:14] AS code, r(6, 1e5)::TEXT AS weight FROM range($n) s(i)""",
    "w": "SELECT i AS id, range(r(7, 4)) AS legs FROM range($n) s(i)",
    "u": "SELECT i AS owner, 'owner ' || r(8, 1e9) AS label FROM range($n // 10) s(i)",
    "v": "SELECT r(1, $n // 10) AS owner, DATE '2019-01-01' + r(4 + i % 2, 2000)::INT AS day FROM range($n) s(i)",
}
FLAT = "id, owner, depot, fee, day, code"
PAIRS = {"select": ["owner", "day"]}


def flat(*steps: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"select": FLAT.split(", ")}, *steps]


# Each has its steps over the table t (w for unnest), and the query that means the same.
STEPS: dict[str, tuple[list[dict[str, Any]], str]] = {
    "filter": (
        flat({"filter": "fee > 9000 or depot = 'depot 7'"}),
        f"SELECT {FLAT} FROM t WHERE fee > 9000 or depot = 'depot 7'",
    ),
    "derive": (
        flat({"derive": {"due": "day + 30", "tag": "upper(code)"}}),
        f"SELECT {FLAT}, day + 30 AS due, upper(code) AS tag FROM t",
    ),
    "select, drop, rename": (
        flat({"drop": ["code"]}, {"rename": {"fee": "price"}}),
        "SELECT id, owner, depot, fee AS price, day FROM t",
    ),
    "cast": ([{"select": ["id", "weight"]}, {"cast": {"weight": "int"}}], "SELECT id, weight::INT AS weight FROM t"),
    "split": (
        [{"split": {"column": "code", "separator": "/", "into": ["a", "b"]}}, {"select": ["a", "b"]}],
        "SELECT split_part(code, '/', 1) AS a, split_part(code, '/', 2) AS b FROM t",
    ),
    "unnest": ([{"unnest": "legs"}], "SELECT id, unnest(legs) AS legs FROM w"),
    "not_null, check": (
        flat({"not_null": ["day"]}, {"check": "fee >= 0"}),
        f"SELECT {FLAT} FROM t WHERE day IS NOT NULL AND fee >= 0",
    ),
    "unique": (flat({"unique": ["id"]}), f"SELECT {FLAT} FROM t QUALIFY count(*) OVER (PARTITION BY id) = 1"),
    "foreign_key": (
        flat({"foreign_key": {"with": "u", "on": ["owner"]}}),
        f"SELECT {FLAT} FROM t SEMI JOIN u USING (owner)",
    ),
    "lookup": (
        flat({"lookup": {"with": "u", "on": ["owner"]}}),
        f"SELECT {FLAT}, label FROM t LEFT JOIN u USING (owner)",
    ),
    "surrogate_key": (
        [{"surrogate_key": {"as": "sk", "key": ["owner"]}}, {"select": ["id", "sk"]}],
        "SELECT id, dense_rank() OVER (ORDER BY owner) AS sk FROM t",
    ),
    "join": (flat({"join": {"with": "v", "on": ["owner", "day"]}}), f"SELECT {FLAT} FROM t JOIN v USING (owner, day)"),
    "union": ([PAIRS, {"union": "v"}], "SELECT owner, day FROM t UNION ALL FROM v"),
    "difference": ([PAIRS, {"difference": "v"}], "SELECT owner, day FROM t EXCEPT FROM v"),
    "intersect": ([PAIRS, {"intersect": "v"}], "SELECT owner, day FROM t INTERSECT FROM v"),
    "aggregate": (
        [{"aggregate": {"by": ["owner"], "values": {"n": "count(distinct depot)", "total": "sum(fee)"}}}],
        "SELECT owner, count(distinct depot) AS n, sum(fee) AS total FROM t GROUP BY owner",
    ),
    "distinct": ([{"distinct": ["depot", "day"]}], "SELECT DISTINCT depot, day FROM t"),
    "dedupe": (
        flat({"dedupe": {"key": ["owner"], "order_by": ["day desc", "id"]}}),
        f"SELECT {FLAT} FROM t QUALIFY row_number() OVER (PARTITION BY owner ORDER BY day DESC, id) = 1",
    ),
    "sort": (flat({"sort": ["code"]}), f"SELECT {FLAT} FROM t ORDER BY code"),
    "limit": (
        flat({"sort": ["fee desc", "id"]}, {"limit": 1000}),
        f"SELECT {FLAT} FROM t ORDER BY fee DESC, id LIMIT 1000",
    ),
    "window": (
        [{"derive": {"so_far": "sum(fee) over (partition by owner order by id)"}}, {"select": ["id", "so_far"]}],
        "SELECT id, sum(fee) OVER (PARTITION BY owner ORDER BY id) AS so_far FROM t",
    ),
}


def generate(folder: Path, rows: int) -> None:
    db = duckdb.connect()
    db.execute("CREATE MACRO r(k, n) AS ((hash(i * 999983 + k * 104729) >> 7) % n::UBIGINT)::BIGINT")
    for name, query in TABLES.items():
        db.execute(f"COPY ({query.replace('$n', str(rows))}) TO '{folder}/{name}.parquet'")


def digest(path: Path) -> object:
    return duckdb.sql(f"SELECT count(*), sum(hash(r::TEXT)) FROM '{path}' r").fetchone()


def time_duckdb(script: str) -> float:
    db = duckdb.connect()
    started = time.perf_counter()
    db.execute(script)
    return time.perf_counter() - started


def measure(name: str, cluster: Cluster, runs: int) -> list[float]:
    steps, query = STEPS[name]
    folder, out = cluster.folder, cluster.folder / "out.parquet"
    used = [table for table in TABLES if table in query.split()]
    datasets: dict[str, Any] = {table: {"read": f"{table}.parquet"} for table in used}
    datasets["w" if name == "unnest" else "t"] |= {"steps": steps, "write": out.name}
    (folder / "job.yaml").write_text(yaml.safe_dump({"datasets": datasets}, sort_keys=False))
    script = "".join(f"CREATE VIEW {table} AS FROM '{folder}/{table}.parquet';\n" for table in used)
    script += f"COPY ({query}) TO '{out}';"
    (folder / "job.sql").write_text(script)
    remote = ["--master", cluster.address, "--key", str(cluster.state / "admin.key"), "--cache", "off"]
    ways: list[list[str | Path]] = [[folder / "job.yaml"], [folder / "job.sql"], [folder / "job.yaml", *remote]]
    seconds: list[list[float]] = [[] for _ in range(len(ways) + 1)]
    digests = set()
    for run in range(runs):
        for place, times in enumerate(seconds):
            out.unlink(missing_ok=True)
            times.append(
                time_sluice(cluster.program, ways[place], folder)[0] if place < len(ways) else time_duckdb(script)
            )
            if run == 0:
                digests.add(digest(out))
    if len(digests) > 1:
        sys.exit(f"{name}: the rows differ")
    return [statistics.median(times) for times in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", default=list(STEPS))
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Cluster(args.sluice, Path(folder)) as cluster:
        generate(cluster.folder, args.rows)
        cluster.start_master()
        for worker in ("one", "two"):
            cluster.start_worker(worker)
        print("| step | YAML | SQL | cluster | DuckDB | speed-up of YAML |")
        for name in args.steps:
            seconds = measure(name, cluster, args.runs)
            print(
                f"| {name} |", *(f"{each:.3f} |" for each in seconds), f"{seconds[-1] / seconds[0]:.1f}x |", flush=True
            )


if __name__ == "__main__":
    main()
