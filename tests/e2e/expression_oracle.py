"""Computes many expressions over one table, with the program and with DuckDB."""

import datetime as dt
import math
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

# Enough rows for the evaluator to remember results by value.
ROWS = 96
WORDS = ["", " ", "a", "Ab", "  Shipped ", "héllo wörld", "ÀÉÎ", "a,b,,c", "12", "-7", "50%_off", "日本語 text"]
WORDS += [
    "exactly 12 b",
    "thirteen byte",
    "A rather Long text, with 1 or 22 numbers",
    "A rather Long text, with 2",
    "aXa",
]
JSONS = ['{"a":[1,{"b":"x"}],"c":null,"d":"é\\n"}', '[1,"two",[3]]', '"text"', "7", '{"a":[],"n":-2.5}', "null"]
TYPE_NAMES = {"BOOLEAN": "bool", "INTEGER": "int", "TINYINT": "int", "UBIGINT": "bigint", "HUGEINT": "decimal(38,0)"}
TYPE_NAMES |= {"VARCHAR": "text", "BLOB": "bytes", "TIMESTAMP WITH TIME ZONE": "timestamptz", '"NULL"': "null"}
# Columns of types that the file does not carry.
DERIVED = {"j": "cast(j as json)", "v": "to_months(k) + to_days(k * 3) + to_minutes(k * 100)"}


def make_table(seed):
    rng = random.Random(seed)

    def column(kind, draw, *edges):
        values = [*edges, *(None if rng.random() < 0.1 else draw() for _ in range(ROWS - len(edges)))]
        rng.shuffle(values)
        return pa.array(values, kind)

    def decimal(precision, scale):
        def draw():
            digits = rng.randint(1, precision)
            return Decimal(f"{rng.randint(1 - 10**digits, 10**digits - 1)}e-{scale}")

        return column(pa.decimal128(precision, scale), draw, Decimal(0))

    def moment():
        return dt.datetime(1960, 1, 1) + dt.timedelta(
            days=rng.randint(0, 27000), microseconds=rng.randrange(864 * 10**8)
        )

    def numbers():
        return [rng.choice([None, *range(5)]) for _ in range(rng.randint(0, 5))]

    edge_days = [dt.date(2024, 2, 29), dt.date(2023, 1, 31), dt.date(2021, 1, 3), dt.date(2000, 12, 31)]
    changes = [dt.datetime(2024, 3, 31, 2, 30), dt.datetime(2024, 10, 27, 2, 30)]
    return pa.table({
        "k": column(pa.int32(), lambda: rng.randint(-6, 9)),
        "i": column(pa.int32(), lambda: rng.randint(-1000, 1000), 0, 2**31 - 1, -(2**31)),
        "b": column(pa.int64(), lambda: rng.randint(-(10 ** rng.randint(1, 18)), 10**9), 0, 2**63 - 1, -(2**63)),
        "p": decimal(10, 2),
        "q": decimal(4, 2),
        "n": decimal(18, 4),
        "w": decimal(30, 6),
        "f": column(pa.float32(), lambda: rng.randint(-400, 400) / 8),
        "d": column(pa.float64(), lambda: rng.uniform(-100, 100), 0.0, 2.5, -3.5, 0.125),
        "x": column(pa.float64(), lambda: rng.randint(-2, 2), math.nan, math.nan, math.inf, -math.inf, -0.0),
        "o": column(pa.bool_(), lambda: rng.random() < 0.5),
        "s": column(pa.string(), lambda: rng.choice(WORDS), *WORDS),
        "t": column(pa.string(), lambda: rng.choice(WORDS)),
        "j": column(pa.string(), lambda: rng.choice(JSONS)),
        "dt": column(pa.date32(), lambda: moment().date(), *edge_days),
        "ts": column(pa.timestamp("us"), moment, *changes),
        "tz": column(pa.timestamp("us", "UTC"), moment),
        "tm": column(pa.time64("us"), lambda: moment().time()),
        "l": column(pa.list_(pa.int32()), numbers),
        "m": column(pa.list_(pa.int32()), numbers),
        "r": column(pa.struct({"os": pa.string(), "n": pa.int32()}), lambda: {"os": rng.choice(WORDS), "n": 1}),
    })  # fmt: skip


def connect(table):
    connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    connection.execute("set timezone = 'UTC'")
    connection.register("source", table)
    derived = ", ".join(f"{sql} as {name}" for name, sql in DERIVED.items())
    connection.execute(f"create table data as select * exclude (j), {derived} from source")
    return connection


def with_tries_lifted(sql):
    """Makes each try() a column: DuckDB 1.5 gives wrong rows, or crashes, for one inside a CASE or a try()."""
    source = "data"
    while (start := sql.rfind("try(")) >= 0:
        ends = range(start + len("try("), len(sql) + 1)
        end = next(end for end in ends if sql.count("(", start, end) == sql.count(")", start, end))
        name = f"tried{len(source)}"
        source = f"(select *, {sql[start:end]} as {name} from {source})"
        sql = sql[:start] + name + sql[end:]
    return sql, source


def expected_of(connection, sql):
    """DuckDB's type, in our spelling, and its values as text."""
    sql, source = with_tries_lifted(sql)
    rows = connection.execute(f"select typeof({sql}), cast({sql} as varchar) from {source}").fetchall()
    name = rows[0][0]
    for theirs, ours in TYPE_NAMES.items():
        name = name.replace(theirs, ours)
    return name.lower(), [row[1] for row in rows]


def computed(sluice, table, expressions):
    """The same from the program, for each expression."""
    pq.write_table(table, sluice.folder / "data.parquet")
    values = {}
    for number, sql in enumerate(expressions):
        values |= {f"type{number}": f"typeof({sql})", f"value{number}": f"cast({sql} as text)"}
    steps = [{"derive": DERIVED}, {"derive": values}, {"select": list(values)}]
    dataset = {"read": "data.parquet", "steps": steps, "write": "result.parquet"}
    sluice.run({"datasets": {"result": dataset}}, "--optimizer", "off")
    result = pq.read_table(sluice.folder / "result.parquet").to_pydict()
    return [(result[f"type{number}"][0], result[f"value{number}"]) for number in range(len(expressions))]


def same_value(kind, ours, theirs):
    if kind in {"double", "float"} and ours and theirs and "nan" not in theirs:
        return math.isclose(float(ours), float(theirs), rel_tol=1e-14 if kind == "double" else 1e-7)
    # DuckDB leaves out the zero of a decimal that has no digit before its point.
    return ours == theirs or (kind.startswith("decimal") and ours and theirs and ours.replace("0.", ".", 1) == theirs)


def differences(sluice, table, spellings):
    """One line for each expression whose type or values are not DuckDB's. `spellings` maps ours to DuckDB's."""
    connection = connect(table)
    lines = []
    for (sql, spelling), (kind, values) in zip(spellings.items(), computed(sluice, table, spellings), strict=True):
        expected_kind, expected = expected_of(connection, spelling)
        # DuckDB forgets the type of some constants that are NULL.
        if expected_kind not in {kind, "null"}:
            lines.append(f"{sql}: {kind}, not {expected_kind}")
        for row in [row for row in range(ROWS) if not same_value(kind, values[row], expected[row])][:1]:
            inputs = {name: table[name][row].as_py() for name in table.column_names if name in words_of(sql)}
            lines.append(f"{sql}: {values[row]!r}, not {expected[row]!r}, for {inputs}")
    return lines


def words_of(sql):
    return "".join(c if c.isalnum() or c == "_" else " " for c in sql.lower()).split()
