"""Runs many queries in one script, and compares each result with DuckDB's."""

import random
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

# Each table has a unique id, keys with repeats and NULLs, and a column of its own.
TABLE_ROWS = {"t": 40, "u": 25, "v": 8, "nothing": 0}
VIEWS = "".join(f"create view {name} as from '{name}.parquet';\n" for name in TABLE_ROWS)


def write_tables(folder, seed=0):
    chance = random.Random(seed)

    def column(rows, kind, make):
        return pa.array([None if chance.random() < 0.15 else make() for _ in range(rows)], kind)

    for name, rows in TABLE_ROWS.items():
        table = {
            "id": pa.array(range(1, rows + 1), pa.int32()),
            "a": column(rows, pa.int32(), lambda: chance.randrange(6)),
            "b": column(rows, pa.int64(), lambda: chance.randrange(10)),
            "s": column(rows, pa.string(), lambda: chance.choice(["red", "green", "Blue", ""])),
            f"{name}_price": column(rows, pa.decimal128(8, 2), lambda: Decimal(chance.randrange(2000)) / 100),
        }
        if name == "t":
            table["day"] = column(rows, pa.date32(), lambda: date(2024, 1, 1) + timedelta(chance.randrange(90)))
            table["tags"] = column(rows, pa.list_(pa.int32()), lambda: list(range(chance.randrange(4))))
            table["box"] = column(rows, pa.struct({"w": pa.int32()}), lambda: {"w": chance.randrange(3)})
        pq.write_table(pa.table(table), folder / f"{name}.parquet", row_group_size=10)


def plain(value):
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return repr(value)
    return f"{float(value) + 0:.9g}"


def rows_of(table, ordered):
    rows = [tuple(map(plain, row)) for row in zip(*(column.to_pylist() for column in table.columns), strict=True)]
    return rows if ordered else sorted(rows)


def is_ordered(query):
    """Whether the query ends in an ORDER BY, which must then leave no ties."""
    tail = query.rpartition("order by")[2]
    return "order by" in query and tail.count(")") == tail.count("(")


def differences(sluice, queries, *options):
    """The queries whose rows, or plain column names, are not DuckDB's."""
    copies = "".join(f"copy ({query}) to 'out/{number}.parquet';\n" for number, query in enumerate(queries))
    done = sluice.command("run", sluice.write("job.sql", VIEWS + copies), *options, timeout=60)
    assert done.returncode == 0, done.stderr
    oracle = duckdb.connect(config={"threads": 1})
    oracle.execute(f"set file_search_path = '{sluice.folder}';" + VIEWS)
    wrong = {}
    for number, query in enumerate(queries):
        expected = oracle.sql(query).to_arrow_table()
        actual = pq.ParquetFile(sluice.folder / f"out/{number}.parquet").read()
        names = [(want, got) for want, got in zip(expected.column_names, actual.column_names, strict=True)]
        if any(want.isidentifier() and got != want and not got.startswith(f"{want}_") for want, got in names):
            wrong[query] = names
        if (want := rows_of(expected, is_ordered(query))) != (got := rows_of(actual, is_ordered(query))):
            wrong[query] = f"expected {len(want)} rows {want[:5]}, got {len(got)} rows {got[:5]}"
    return wrong
