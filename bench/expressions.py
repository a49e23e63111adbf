"""Times single expressions on the benchmark's sales, beside DuckDB, in nanoseconds a row on one thread.

Both engines read Parquet and count the results. The time to read and count the expression's columns is taken off.
"""

import argparse
import json
import re
import resource
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import duckdb
from runner import HERE, benchmark_data

EXPRESSIONS = [
    "cast(unit_price * quantity * (1 - discount) as decimal(18,4))",
    "round(unit_price * (1 - discount), 2)",
    "round(unit_price / quantity, 2)",
    "sale_id % 7",
    "quantity > 3 and unit_price < 100 or discount = 0",
    "case when quantity > 5 then 'many' when quantity > 1 then 'some' else channel end",
    "coalesce(customer_id, 0)",
    "greatest(quantity, 3)",
    "channel in ('web', 'store', 'phone')",
    "lower(trim(status))",
    "upper(note)",
    "length(note)",
    "substring(note, 3, 10)",
    "split_part(note, ' ', 2)",
    "replace(note, ' ', '_')",
    "channel || '-' || store_code",
    "lpad(cast(sale_id as text), 10, '0')",
    "note like '%ing%'",
    "regexp_matches(note, '[a-f]{3}')",
    "regexp_extract(note, '(\\w+) (\\w+)', 2)",
    "md5(note)",
    "strptime(shipped_us, '%m/%d/%Y')",
    "strftime(updated_at, '%d.%m.%Y %H:%M')",
    "year(sold_on)",
    "date_trunc('month', updated_at)",
    "updated_at + interval 1 month",
    "date_diff('day', sold_on, updated_at)",
    "updated_at at time zone 'Europe/Paris'",
    "string_split(note, ' ')[2]",
    "json_object('id', sale_id, 'note', note)->>'note'",
]


def cpu_seconds(who: int) -> float:
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


def sluice_seconds(program: Path, source: Path, counts: list[str]) -> float:
    steps = [{"aggregate": {"values": {f"n{number}": count for number, count in enumerate(counts)}}}]
    job = source.with_name("job.yaml")
    job.write_text(json.dumps({"datasets": {"result": {"read": str(source), "steps": steps, "write": "out.csv"}}}))
    before = cpu_seconds(resource.RUSAGE_CHILDREN)
    options = ["--threads", "1", "--state", str(source.with_name("state"))]
    subprocess.run([str(program), "run", str(job), *options], check=True, capture_output=True)
    return cpu_seconds(resource.RUSAGE_CHILDREN) - before


def duckdb_seconds(source: Path, counts: list[str]) -> float:
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("set disabled_optimizers = 'statistics_propagation'")
        before = cpu_seconds(resource.RUSAGE_SELF)
        connection.execute(f"select {', '.join(counts)} from read_parquet(?)", [str(source)]).fetchall()
        return cpu_seconds(resource.RUSAGE_SELF) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only the expressions that match this pattern")
    parser.add_argument("--program", type=Path, default=HERE.parent / "build" / "sluice")
    parser.add_argument("--rows", type=int, default=3_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "sales.parquet"
        sales = duckdb.read_parquet(str(benchmark_data() / "sales.parquet")).limit(arguments.rows)
        sales.write_parquet(str(source), compression="uncompressed")
        engines = [partial(sluice_seconds, arguments.program, source), partial(duckdb_seconds, source)]
        print("| expression | sluice | DuckDB |\n|---|---|---|")
        for sql in (sql for sql in EXPRESSIONS if re.search(arguments.word, sql)):
            reading = [f"count({column})" for column in sales.columns if re.search(rf"\b{column}\b", sql)]
            whole = [*reading, f"count({sql})"]
            seconds = [min(run(whole), run(whole)) - min(run(reading), run(reading)) for run in engines]
            print(f"| `{sql}` |", *(f"{each * 1e9 / arguments.rows:.1f} |" for each in seconds), flush=True)


if __name__ == "__main__":
    main()
