"""Parquet files in and out, against pyarrow, DuckDB and Polars."""

import contextlib
import datetime
import decimal
import json
import math
import random
import shutil

import duckdb
import harness
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from arrow_tables import COMMON_TYPES, RARE_TYPES, assert_same, random_table
from harness import public_data


def copy(sluice, *options, source="in.parquet", **write):
    """Copies a source, and returns the target's path."""
    sluice.run({"datasets": {"data": {"read": str(source), "write": {"path": "out.parquet"} | write}}}, *options)
    return sluice.folder / "out.parquet"


def save(sluice, table, name="in.parquet", **options):
    path = sluice.write(name, b"")
    pq.write_table(pa.table(table), path, **options)
    return path


def failure(sluice, read, status=1):
    return sluice.fail({"datasets": {"data": {"read": read, "write": "out.parquet"}}}, status=status)


def chunks(path, group=0):
    row_group = pq.read_metadata(path).row_group(group)
    return {chunk.path_in_schema: chunk for chunk in map(row_group.column, range(row_group.num_columns))}


def assert_all_readers_agree(path, table):
    assert_same(pq.read_table(path, page_checksum_verification=True), table)
    assert_same(duckdb.read_parquet(str(path)).to_arrow_table().cast(table.schema), table)
    assert polars.read_parquet(path).equals(polars.read_parquet(path.with_name("in.parquet")))


@pytest.mark.parametrize(
    ("rows", "compression"),
    [(0, "snappy"), (1, "none"), (33, "gzip"), (2049, "lz4"), (7000, "zstd"), (30000, "snappy")],
)
def test_three_readers_get_the_values_back(sluice, rows, compression):
    table = random_table(rows, COMMON_TYPES, rows)
    save(sluice, table, data_page_size=3000)
    assert_all_readers_agree(copy(sluice, compression=compression), table)


def test_flat_files_of_our_own_types_need_no_module(sluice, monkeypatch):
    decimals = [pa.decimal128(digits, 1) for digits in [1, 9, 10, *range(18, 39)]]
    times = [pa.date32(), pa.time64("us"), pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns")]
    others = [pa.bool_(), pa.int32(), pa.int64(), pa.float32(), pa.float64(), pa.string(), pa.binary()]
    table = random_table(2, decimals + times + others, 500)
    save(sluice, table, store_schema=False)
    monkeypatch.setattr(harness, "PROGRAM", shutil.copy(harness.PROGRAM, sluice.folder))
    assert_all_readers_agree(copy(sluice), table)
    assert "sluice_arrow.so" in sluice.command("copy", "in.parquet", "out.arrow").stderr


@pytest.mark.parametrize("seed", range(3))
def test_other_arrow_types_pass_through(sluice, seed):
    table = random_table(seed, RARE_TYPES, 3000)
    table = table.append_column("category", pa.array(["b", None, "a"] * 1000).dictionary_encode())
    table = table.append_column("pair", pa.array([[1, None]] * 3000, pa.list_(pa.int16(), 2)))
    source = save(sluice, table, row_group_size=1100)
    assert_same(pq.read_table(copy(sluice, "--workers", "3", "--split-bytes", "5000")), pq.read_table(source))


def test_encodings_suit_the_values_and_keep_the_file_small(sluice):
    rng = random.Random(1)
    rows = range(140_000)
    table = pa.table(
        {
            "counter": rows,
            "noise": [rng.getrandbits(64) - 2**63 for _ in rows],
            "wrapping": pa.array([(2**31 - 500 + row * 2**20) % 2**32 - 2**31 for row in rows], pa.int32()),
            "few": [rng.choice([-(10**15), 0, 10**15]) for _ in rows],
            "city": [f"city {rng.randrange(9000)}" for _ in rows],
            "unique": [f"note {rng.getrandbits(40)}" for _ in rows],
            "changing": ["same" if row < 30_000 else f"{rng.getrandbits(90)}" for row in rows],
            "late": [None if row < 60_000 else row * 3 for row in rows],
        }
    )
    save(sluice, table)
    path = copy(sluice)
    assert_all_readers_agree(path, table)
    used = {name: set(chunk.encodings) - {"RLE"} for name, chunk in chunks(path).items()}
    assert used["counter"] == used["late"] == {"DELTA_BINARY_PACKED"}
    assert used["noise"] == {"PLAIN"}
    assert used["few"] == used["city"] == {"PLAIN", "RLE_DICTIONARY"}
    assert used["unique"] == {"DELTA_LENGTH_BYTE_ARRAY"}
    duckdb.from_arrow(table).write_parquet(str(sluice.folder / "peer.parquet"))
    assert path.stat().st_size < (sluice.folder / "peer.parquet").stat().st_size


@pytest.mark.parametrize(
    "options",
    [
        {"use_dictionary": False, "compression": "none"},
        {"use_dictionary": False, "compression": "snappy", "store_decimal_as_integer": True},
        {"data_page_version": "2.0", "compression": "brotli", "write_page_checksum": True},
        {"dictionary_pagesize_limit": 300, "data_page_size": 100, "write_batch_size": 77, "version": "2.4"},
    ],
)
def test_reads_every_layout_of_pages(sluice, options):
    source = save(sluice, random_table(len(str(options)), COMMON_TYPES, 5000), **options)
    assert_same(pq.read_table(copy(sluice)), pq.read_table(source))


@pytest.mark.parametrize(
    ("encoding", "kinds"),
    [
        ("DELTA_BINARY_PACKED", [pa.int32(), pa.int64(), pa.uint64(), pa.timestamp("ms")]),
        ("DELTA_LENGTH_BYTE_ARRAY", [pa.string(), pa.binary()]),
        ("DELTA_BYTE_ARRAY", [pa.string(), pa.binary(5), pa.decimal128(30, 2)]),
        ("BYTE_STREAM_SPLIT", [pa.float32(), pa.float64(), pa.int32(), pa.float16()]),
        ("RLE", [pa.bool_()]),
    ],
)
def test_reads_every_encoding(sluice, encoding, kinds):
    table = random_table(5, kinds * 4, 5000)
    save(sluice, table, use_dictionary=False, column_encoding=encoding, data_page_size=2000)
    assert_same(pq.read_table(copy(sluice)), table)


def test_reads_what_duckdb_and_polars_write(sluice):
    table = random_table(9, COMMON_TYPES, 5000)
    duckdb.from_arrow(table).write_parquet(str(sluice.folder / "duckdb.parquet"))
    polars.from_arrow(table).write_parquet(sluice.folder / "polars.parquet")
    for name in ["duckdb.parquet", "polars.parquet"]:
        assert_same(pq.read_table(copy(sluice, source=name)), pq.read_table(sluice.folder / name))


def test_public_files_are_copied_with_the_same_values(sluice):
    folder = public_data("parquet-testing")
    expected = {}
    for path in sorted(folder.glob("*.parquet")):
        with contextlib.suppress(OSError, pa.ArrowException):
            expected[path.name] = pq.read_table(path, coerce_int96_timestamp_unit="us", page_checksum_verification=True)
    assert len(expected) > 60
    # pyarrow overflows on this file's last value, of the year 290000.
    last = pa.table({"a": pa.array([9089380393200000000], pa.timestamp("us"))})
    expected["int96_from_spark.parquet"] = pa.concat_tables([expected["int96_from_spark.parquet"].slice(0, 5), last])
    datasets = {f"file{index}": {"read": str(folder / name), "write": name} for index, name in enumerate(expected)}
    sluice.run({"datasets": datasets})
    for name, table in expected.items():
        assert_same(pq.read_table(sluice.folder / name), table)


@pytest.mark.parametrize("name", ["datapage_v1", "rle-dict-uncompressed"])
def test_public_files_with_a_wrong_checksum_are_refused(sluice, name):
    assert "wrong checksum" in failure(sluice, str(public_data("parquet-testing") / f"{name}-corrupt-checksum.parquet"))


@pytest.mark.parametrize(
    ("steps", "values"),
    [
        ([{"union": "wide"}], [1, None, 300]),
        ([{"join": {"with": "wide", "on": ["n"], "how": "full"}}], [1, None, 300]),
        ([{"derive": {"n": "coalesce(n, 300)"}}], [1, 300]),
        ([{"derive": {"n": "case when n = 1 then n else 300 end"}}], [1, 300]),
        ([{"derive": {"n": "greatest(n, 300)"}}], [300, 300]),
        ([{"derive": {"n": "-n"}}], [-1, None]),
        ([{"cast": {"n": "int"}}], [1, None]),
    ],
)
def test_a_column_with_new_values_loses_its_narrow_type(sluice, steps, values):
    save(sluice, {"n": pa.array([1, None], pa.uint8())})
    save(sluice, {"n": pa.array([300], pa.int32())}, "wide.parquet")
    result = {"read": "in.parquet", "steps": steps, "write": "out.parquet"}
    sluice.run({"datasets": {"wide": {"read": "wide.parquet"}, "result": result}})
    column = pq.read_table(sluice.folder / "out.parquet")["n"]
    assert column.type == pa.int32()
    assert column.sort().equals(pa.chunked_array([values], pa.int32()).sort())


def test_statistics_bound_the_values(sluice):
    table = {
        "signed": [-5, None, 7],
        "unsigned": pa.array([1, 2**63, 2**64 - 1], pa.uint64()),
        "wide": pa.array([decimal.Decimal(-(10**25)), decimal.Decimal(3), decimal.Decimal(-1)], pa.decimal128(30, 0)),
        "zeros": [0.0, 0.0, None],
        "nan": [1.0, math.nan, 2.0],
        "text": ["é", "z", "A"],
        "long": [b"a", b"\xff" * 100, b"b"],
    }
    save(sluice, table)
    statistics = {name: chunk.statistics for name, chunk in chunks(copy(sluice)).items()}
    for name in ["signed", "unsigned", "wide", "text"]:
        values = pa.array(table[name]).drop_null().to_pylist()
        assert (statistics[name].min, statistics[name].max) == (min(values), max(values))
    assert statistics["signed"].null_count == 1
    assert (str(statistics["zeros"].min), str(statistics["zeros"].max)) == ("-0.0", "0.0")
    assert not statistics["nan"].has_min_max
    assert not statistics["long"].has_min_max


def test_long_text_has_short_bounds(sluice):
    save(sluice, {"long": ["a" + "é" * 100, "b" + "é" * 100]})
    statistics = chunks(copy(sluice))["long"].statistics
    assert (statistics.min, statistics.max) == ("a" + "é" * 31, "b" + "é" * 30 + "ê")


@pytest.mark.parametrize(
    ("condition", "skipped"),
    [
        ("n = 3", 2),
        ("2 >= n", 2),
        ("n > 2.5 and n < 5", 2),
        ("n in (1, 6) or n is null", 1),
        ("n is not null", 0),
        ("not n = 3", 0),
        ("x > 100", 1),
        ("x <> 1", 1),
        ("x = 'nan'::double", 1),
        ("x <= 0", 2),
        ("x is null", 2),
        ("name < 'c'", 2),
        ("day > date '2024-01-04'", 2),
    ],
)
def test_row_groups_are_skipped_by_statistics(sluice, condition, skipped):
    table = {
        "n": pa.array([1, 2, 3, 4, None, 6], pa.int32()),
        "x": [1.0, math.nan, -0.0, 5.0, None, None],
        "name": list("abcdef"),
        "day": [datetime.date(2024, 1, day) for day in range(1, 7)],
    }
    save(sluice, table, row_group_size=2)
    steps = [{"filter": condition}, {"select": ["name"]}]
    summary = sluice.run({"datasets": {"data": {"read": "in.parquet", "steps": steps, "write": "out.csv"}}})
    with duckdb.connect() as oracle:
        oracle.from_arrow(pa.table(table)).create("data")
        names = [name for (name,) in oracle.sql(f"select name from data where {condition}").fetchall()]
    assert sluice.read("out.csv").split() == ["name", *names]
    assert summary["counters"].get("row groups skipped by their statistics", 0) >= skipped


def test_columns_are_read_only_where_rows_survive(sluice):
    rows = range(20_000)
    table = {"n": rows, "text": [f"t{n}" for n in rows], "nested": [{"list": [n] * (n % 3), "m": -n} for n in rows]}
    save(sluice, table, data_page_size=9000, use_dictionary=False)
    steps = [{"filter": "n % 9001 = 9000"}, {"derive": {"m": "nested.m", "l": "nested.list"}}, {"drop": ["nested"]}]
    assert sluice.csv("in.parquet", steps) == "n,text,m,l\n9000,t9000,-9000,[]\n18001,t18001,-18001,[18001]\n"


def test_files_are_matched_by_column_name(sluice):
    save(sluice, {"id": pa.array([1], pa.int8()), "at": [{"x": 1}], "price": [decimal.Decimal("1.5")]}, "in/a.parquet")
    save(
        sluice,
        {"Price": [decimal.Decimal("10.25")], "at": [{"y": "b", "x": 2}], "id": [2**40], "new": [True]},
        "in/b.parquet",
    )
    assert pq.read_table(copy(sluice, source="in/")).to_pylist() == [
        {"id": 1, "at": {"x": 1, "y": None}, "price": decimal.Decimal("1.50"), "new": None},
        {"id": 2**40, "at": {"x": 2, "y": "b"}, "price": decimal.Decimal("10.25"), "new": True},
    ]


def test_one_different_file_among_many_is_found(sluice):
    for number in range(200):
        table = {"n": [2**40], "extra": ["x"]} if number == 1 else {"n": pa.array([number], pa.int16())}
        save(sluice, table, f"in/{number:03}.parquet")
    assert sluice.csv("in/*.parquet").split()[:4] == ["n,extra", "0,", f"{2**40},x", "2,"]


def test_types_that_would_lose_values_must_be_declared(sluice):
    save(sluice, {"id": [2**60 + 1]}, "in/a.parquet")
    save(sluice, {"id": [0.5]}, "in/b.parquet")
    message = failure(sluice, "in/", status=2)
    assert all(part in message for part in ["'id'", "bigint", "a.parquet", "double", "b.parquet", "columns"])
    assert sluice.csv({"path": "in/", "columns": {"id": "text"}}) == f"id\n{2**60 + 1}\n0.5\n"


def test_declared_columns_must_exist_and_be_castable(sluice):
    save(sluice, {"amount": ["1"], "tags": [[1]]})
    assert "did you mean 'amount'" in failure(sluice, {"path": "in.parquet", "columns": {"amuont": "int"}}, status=2)
    assert "cannot be cast" in failure(sluice, {"path": "in.parquet", "columns": {"tags": "date"}}, status=2)


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_bad_values_are_bad_rows(sluice, use_dictionary):
    text = pa.array([None, "é".encode(), b"\xc3", b"\xa9", b"ok"]).view(pa.string())
    save(sluice, {"n": ["1", "2", "3", "4", "five"], "text": text}, use_dictionary=use_dictionary)
    dataset = {"read": {"path": "in.parquet", "columns": {"n": "int"}}, "write": "out.csv"}
    sluice.run({"datasets": {"data": dataset}, "rejects": {"write": "rejects.jsonl", "max": 3}})
    assert sluice.read("out.csv") == "n,text\n1,\n2,é\n"
    rejects = [json.loads(line) for line in sluice.read("rejects.jsonl").splitlines()]
    assert sorted((reject["line"], reject["column"]) for reject in rejects) == [(3, "text"), (4, "text"), (5, "n")]


def test_int96_keeps_distant_years_and_nanoseconds(sluice):
    table = pa.table(
        {"far": [datetime.datetime(9999, 12, 31, 23, 59, 59)], "fine": pa.array([10**18 + 1], pa.timestamp("ns"))}
    )
    save(sluice, table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert_same(pq.read_table(copy(sluice)), table)


def test_a_type_that_parquet_lacks_is_refused(sluice):
    sluice.write("in.csv", "n\n1\n")
    dataset = {"read": "in.csv", "steps": [{"derive": {"wait": "interval 1 day"}}], "write": "out.parquet"}
    assert "cannot hold the column 'wait'" in sluice.fail({"datasets": {"data": dataset}}, status=2)


def test_our_checksums_catch_a_changed_byte(sluice):
    save(sluice, {"n": range(1000), "text": [f"value {n}" for n in range(1000)]})
    data = bytearray(copy(sluice, compression="none").read_bytes())
    data[data.index(b"value 500")] ^= 1
    sluice.write("bad.parquet", bytes(data))
    message = failure(sluice, "bad.parquet")
    assert all(part in message for part in ["bad.parquet", "column 'text'", "row 1", "wrong checksum"])


@pytest.mark.parametrize("size", [0, 4, 200, -1])
def test_a_file_cut_short_is_an_error(sluice, size):
    sluice.write("cut.parquet", save(sluice, {"n": range(1000)}).read_bytes()[:size])
    done = sluice.command("copy", "cut.parquet", "out.csv")
    assert done.returncode in (1, 2)
    assert "cut.parquet" in done.stderr
    assert "cut short" in done.stderr


def test_damage_never_crashes(sluice):
    rng = random.Random(3)
    data = save(sluice, random_table(3, COMMON_TYPES, 300), store_schema=False).read_bytes()
    refused = 0
    for _ in range(20):
        damaged = bytearray(data)
        for _ in range(8):
            damaged[rng.randrange(len(data))] = rng.randrange(256)
        sluice.write("bad.parquet", bytes(damaged))
        done = sluice.command("copy", "bad.parquet", "out.parquet")
        assert done.returncode in (0, 1, 2), done.stderr
        refused += done.returncode != 0
    assert refused > 0
