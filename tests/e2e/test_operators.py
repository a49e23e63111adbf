"""Joins, aggregates, dedupes, sorts and windows against DuckDB: for any cuts, and in memory or spilled."""

import json
import math
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import CUTS

ROWS = 30_000
WAYS = {
    "one worker": ["--workers", "1", "--threads", "1"],
    "two workers": ["--workers", "2", "--split-bytes", "500000"],
    "five workers": ["--workers", "5", "--split-bytes", "150000"],
    "spilled": ["--memory", "1MB"],
}


def random_table(seed, rows, prefix=""):
    """Keys of every kind that the tables treat differently, with NULLs, and one hot key."""
    rng = random.Random(seed)

    def column(make, nulls=0.03):
        return [None if rng.random() < nulls else make() for _ in range(rows)]

    def word(choices):
        number = rng.randrange(choices)
        return ("", "é", "a long shared beginning ")[number % 3] + str(number)

    reals = [0.0, -0.0, math.nan, math.inf, -math.inf, 5e-324, -1.5, 2.25]
    columns = {
        "id": pa.array(range(rows)),
        "dense": pa.array(column(lambda: rng.randrange(-500, 20_000)), pa.int32()),
        "sparse": pa.array(column(lambda: (rng.randrange(20_000) - 10_000) * 922_337_203_685_477)),
        "name": pa.array(column(lambda: word(20_000))),
        "tag": pa.array(column(lambda: word(7))),
        "small": pa.array(column(lambda: rng.randrange(40))),
        "hot": pa.array(column(lambda: 7 if rng.random() < 0.8 else rng.randrange(5000))),
        "real": pa.array(column(lambda: rng.choice(reals))),
        "ratio": pa.array(column(lambda: rng.randrange(-(10**6), 10**6) / 64)),
        "price": pa.array(column(lambda: Decimal(rng.randrange(-(10**6), 10**6)) / 100), pa.decimal128(10, 2)),
        "wide": pa.array(
            column(lambda: Decimal(rng.randrange(-99, 99) * 10 ** rng.choice([0, 25]))), pa.decimal128(30)
        ),
        "day": pa.array(column(lambda: rng.randrange(18_000, 18_400)), pa.date32()),
        "flag": pa.array(column(lambda: rng.random() < 0.9)),
        "items": pa.array(column(lambda: [rng.choice([None, 1, 2, 3]) for _ in range(rng.randrange(4))])),
    }
    return pa.table({prefix + name: values for name, values in columns.items()})


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    tables = {"a": random_table(1, ROWS), "b": random_table(2, ROWS, "b_"), "few": random_table(3, 4000)}
    for name, table in tables.items():
        pq.write_table(table, folder / f"{name}.parquet", row_group_size=table.num_rows // 7)
    return {name: str(folder / f"{name}.parquet") for name in tables}


def check(sluice, inputs, cases, *, spills=True):
    """Each case is (source, steps, SQL). Rows must be DuckDB's, in its order if it has one, and alike in every way."""
    oracle = duckdb.connect()
    for name, path in inputs.items():
        oracle.execute(f"create table {name} as from '{path}'")
    datasets = {name: {"read": path} for name, path in inputs.items()}
    for name, (source, steps, _) in cases.items():
        datasets[name] = {"from": source, "steps": steps, "write": f"out/{name}.parquet"}

    def rows_as_text(relation, *, ordered):
        # Of equal keys, DuckDB may show -0.0 or 0.0.
        text = f"select replace(t::text, '-0.0,', '0.0,') from ({relation}) t"
        return oracle.sql(text if ordered else text + " order by 1").to_arrow_table().column(0)

    first = {}
    for way, options in WAYS.items():
        summary = sluice.run({"datasets": datasets}, "--cache", "off", *options)
        assert (summary["spilled_bytes"] > 0) == (way == "spilled") or (way == "spilled" and not spills)
        for name, (_, _, sql) in cases.items():
            written = f"from '{sluice.folder}/out/{name}.parquet'"
            rows = rows_as_text(written, ordered=True)
            if name not in first:
                ordered = sql.rstrip().endswith("-- ordered")
                actual = rows if ordered else rows_as_text(written, ordered=False)
                expected = rows_as_text(sql + "\n", ordered=ordered)
                assert actual.to_pylist() == expected.to_pylist(), name
                first[name] = rows
            elif way == "spilled" and "-- ordered" not in sql:
                # Another memory limit may give another plan, and so another order where none is asked for.
                assert rows.sort().equals(first[name].sort()), (name, way)
            else:
                assert rows.equals(first[name]), (name, way)


def join_case(how, keys, source="a"):
    steps = [{"join": {"with": "b", "on": {key: f"b_{key}" for key in keys}, "how": how}}]
    columns = ["id", "items"] + ([] if how in ("semi", "anti") else ["b_id", "b_tag", "b_name", "b_items"])
    condition = " and ".join(f"{key} = b_{key}" for key in keys)
    return (
        source,
        [*steps, {"select": columns}],
        f"select {', '.join(columns)} from {source} {how} join b on {condition}",
    )


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_joins(sluice, inputs, how):
    keys = [["dense"], ["sparse"], ["name"], ["tag", "small", "day"], ["real", "wide", "small"], ["id"]]
    check(sluice, inputs, {"on_" + "_".join(names): join_case(how, names) for names in keys})


def test_a_hot_build_key_is_joined_piece_by_piece(sluice, inputs):
    cases = {}
    for how in ("left", "full"):
        source, steps, sql = join_case(how, ["hot"], "few")
        cases[how + "_join"] = (source, [{"filter": "id < 3"}, *steps], sql.replace("few", "(from few where id < 3)"))
    check(sluice, inputs, cases)


def test_set_operations_match_nulls(sluice, inputs):
    columns = "name, flag"
    steps = [{"select": ["name", "flag"]}]
    cases = {
        "other": ("few", steps, f"select {columns} from few"),
        "minus": ("a", [*steps, {"difference": "other"}], f"select {columns} from a except select {columns} from few"),
        "shared": (
            "a",
            [*steps, {"intersect": "other"}],
            f"select {columns} from a intersect select {columns} from few",
        ),
    }
    check(sluice, inputs, cases)


SPLIT_CALLS = [
    "count(*)",
    "count(name)",
    "sum(dense)",
    "sum(sparse)",
    "sum(price) filter (where flag)",
    "sum(wide)",
    "sum(ratio)",
    "avg(ratio)",
    "avg(small)",
    "min(name)",
    "max(day)",
    "min(price)",
    "max(wide)",
    "max(items)",
    "bool_and(flag)",
    "bool_or(flag)",
    "first(tag order by day desc, id)",
    "last(tag order by small, id)",
    "any_value(name order by id)",
    "arg_max(name, id)",
]
WHOLE_CALLS = [
    "count(distinct tag)",
    "sum(distinct small)",
    "median(ratio)",
    "median(price)",
    "quantile_disc(name, 0.3)",
    "round(stddev_samp(small), 5)",
    "round(var_pop(small), 5)",
    "string_agg(tag, '|' order by day, id desc)",
    "list(small order by id) filter (where flag)",
]


def aggregate_case(keys, calls):
    values = {f"v{number}": call for number, call in enumerate(calls)}
    selected = ", ".join(keys + [f"{call} as {name}" for name, call in values.items()])
    return "a", [{"aggregate": {"by": keys, "values": values}}], f"select {selected} from a group by all"


@pytest.mark.parametrize("calls", [SPLIT_CALLS, WHOLE_CALLS], ids=["split", "whole"])
def test_aggregates(sluice, inputs, calls):
    keys = [[], ["dense"], ["sparse"], ["hot"], ["real"], ["items"], ["name", "flag"]]
    check(sluice, inputs, {"by_" + "_".join(names): aggregate_case(names, calls) for names in keys})


def test_dedupe_and_distinct(sluice, inputs):
    cases = {"different": ("a", [{"distinct": ["name", "tag"]}], "select distinct name, tag from a")}
    for key, order in [
        ("dense", ["day desc"]),
        ("name", ["tag", "wide desc"]),
        ("hot", ["real"]),
        ("sparse", ["items"]),
    ]:
        sql = f"from a qualify row_number() over (partition by {key} order by {', '.join(order)}, id) = 1"
        cases["by_" + key] = ("a", [{"dedupe": {"key": [key], "order_by": order}}], sql)
    check(sluice, inputs, cases)


def test_sorts_are_stable(sluice, inputs):
    orders = [
        ["sparse"],
        ["name desc"],
        ["tag nulls first", "price desc"],
        ["real desc", "wide"],
        ["hot", "flag"],
        ["items desc", "day"],
    ]
    cases = {}
    for number, order in enumerate(orders):
        sql = f"from a order by {', '.join(order)}, id"
        cases[f"sorted_{number}"] = ("a", [{"sort": order}], sql + " -- ordered")
        cases[f"top_{number}"] = ("a", [{"sort": order}, {"limit": 50}], sql + " limit 50 -- ordered")
    check(sluice, inputs, cases)


def test_unnest(sluice, inputs):
    steps = [{"select": ["id", "items"]}, {"unnest": "items"}]
    check(
        sluice, inputs, {"elements": ("a", steps, "select id, unnest(items) as items from a -- ordered")}, spills=False
    )


WINDOW_CALLS = [
    "row_number() over ({} order by day, id)",
    "rank() over ({} order by day desc)",
    "dense_rank() over ({} order by tag)",
    "percent_rank() over ({} order by small)",
    "cume_dist() over ({} order by small)",
    "ntile(7) over ({} order by id)",
    "lag(name) over ({} order by id)",
    "lead(price, 3000, 0) over ({} order by id)",
    "lag(tag, 2 ignore nulls) over ({} order by id)",
    "last_value(tag ignore nulls) over ({} order by id)",
    "nth_value(items, 2) over ({} order by id rows between 1 following and 5 following)",
    "sum(price) over ({} order by day)",
    "sum(ratio) over ({} order by id rows between 2500 preceding and 2 following)",
    "count(*) over ({} order by day desc range between interval 1 month preceding and current row)",
    "avg(small) filter (where flag) over ({} order by dense nulls first range between 9 preceding and 2 preceding)",
    "max(name) over ({} order by id rows between 5 preceding and unbounded following)",
    "min(price) over ({} order by ratio range between 10.5 preceding and 3 following)",
    "count(distinct tag) over ({})",
    "median(ratio) over ({} order by id rows 4 preceding)",
]


@pytest.mark.parametrize("partition", ["", "partition by hot"])
def test_windows(sluice, inputs, partition):
    calls = {f"v{number}": call.format(partition) for number, call in enumerate(WINDOW_CALLS)}
    sql = "select id, " + ", ".join(f"{call} as {name}" for name, call in calls.items()) + " from a order by id"
    steps = [{"derive": calls}, {"select": ["id", *calls]}]
    check(sluice, inputs, {"windows": ("a", steps, sql + " -- ordered")})


def aggregated(sluice, column_type, values, call, *options):
    """The result of one call over some values, as text."""
    sluice.write("in.csv", "k,x\n" + "".join(f"1,{value}\n" for value in values))
    read = {"path": "in.csv", "columns": {"x": column_type}}
    return sluice.csv(read, [{"aggregate": {"values": {"y": call}}}], *options).splitlines()[1]


SMALL_CUTS = [[], ["--workers", "3", "--split-bytes", "64"]]


@pytest.mark.parametrize("cuts", SMALL_CUTS)
def test_a_sum_of_doubles_is_rounded_once(sluice, cuts):
    rng = random.Random(4)
    values = [rng.uniform(-1, 1) * 10.0 ** rng.randrange(-3, 12) for _ in range(200)]
    values += [-value for value in values if abs(value) > 1000]

    assert float(aggregated(sluice, "double", values, "sum(x)", *cuts)) == math.fsum(values)


@pytest.mark.parametrize("cuts", SMALL_CUTS)
def test_only_the_total_of_a_sum_can_overflow(sluice, cuts):
    assert aggregated(sluice, "bigint", [2**63 - 1] * 9, "sum(x)", *cuts) == str(9 * (2**63 - 1))
    largest = 10**38 - 1
    assert aggregated(sluice, "decimal(38,0)", [largest] * 9 + [-largest] * 9 + [5], "sum(x)", *cuts) == "5"
    assert float(aggregated(sluice, "double", [1e308] * 9 + [-1e308] * 8, "sum(x)", *cuts)) == 1e308


@pytest.mark.parametrize(("column_type", "value"), [("decimal(38,0)", 2**126), ("double", 1e308)])
def test_a_sum_that_overflows_is_a_bad_row(sluice, column_type, value):
    sluice.write("in.csv", "k,x\n" + f"1,{value}\n" * 4 + "2,3\n")
    steps = [{"aggregate": {"by": ["k"], "values": {"total": "sum(x)"}}}]
    read = {"path": "in.csv", "columns": {"x": column_type}}
    workflow = {"datasets": {"sums": {"read": read, "steps": steps, "write": "out.csv"}}}
    assert "overflow" in sluice.fail(workflow)
    assert sluice.run(workflow | {"rejects": {"write": "rejects.csv"}})["rejected"] == 1
    assert [line[:3] for line in sluice.read("out.csv").splitlines()[1:]] == ["2,3"]
    assert "total" in sluice.read("rejects.csv")


def test_mode_takes_the_earliest_of_equally_frequent_values(sluice):
    assert aggregated(sluice, "text", ["c", "b", "a", "", "", "", "a", "b"], "mode(x)") == "b"


def test_keys_with_the_same_hash_stay_apart(sluice):
    def mix(bits):
        product = (bits ^ 0x2D358DCCAA6C78A5) * 0x9E3779B97F4A7C15
        folded = (product % 2**64 ^ product >> 64) * 0xD6E8FEB86659FD93 % 2**64
        return folded ^ folded >> 32

    # The hash of (p, q) is mix(mix(p) ^ q), which is the same for all of these.
    keys = [(p, (mix(p) + 2**63) % 2**64 - 2**63) for p in range(5)]
    sluice.write("in.csv", "p,q\n" + "".join(f"{p},{q}\n" * (p + 1) for p, q in keys))
    counts = {
        "read": "in.csv",
        "steps": [{"filter": "p < 4"}, {"aggregate": {"by": ["p", "q"], "values": {"n": "count(*)"}}}],
    }
    steps = [
        {"lookup": {"with": "counts", "on": ["p", "q"], "columns": ["n"]}},
        {"distinct": ["p", "n"]},
        {"sort": ["p"]},
    ]
    assert sluice.csv("in.csv", steps, datasets={"counts": counts}) == "p,n\n0,1\n1,2\n2,3\n3,4\n4,\n"


@pytest.mark.parametrize("options", [[], WAYS["spilled"]])
def test_a_lookup_refuses_a_repeated_key_that_no_row_asks_for(sluice, options):
    sluice.write("facts.csv", "k\n1\n")
    sluice.write("names.csv", "k,name\n" + "".join(f"{k},name of number {k}\n" for k in [*range(200_000), 5]))
    steps = [{"lookup": {"with": "names", "on": ["k"], "columns": ["name"]}}]
    datasets = {"names": {"read": "names.csv"}, "facts": {"read": "facts.csv", "steps": steps, "write": "out.csv"}}
    assert "names has k = '5' more than once" in sluice.fail({"datasets": datasets}, *options)


@pytest.mark.parametrize("cuts", CUTS)
def test_odd_keys_and_failing_arithmetic_give_one_result_for_any_workers(sluice, cuts):
    largest = 10**38 - 1
    rows = ["0.0,1,1", "nan,1,2", ",1,3", "-0.0,1,4", "-nan,1,5", ",1,6", "0.0,0,7", f"0.0,{2**62},8"]
    sluice.write("in.csv", "\n".join(["k,d,x", *rows, f"9,1,{largest}", f"9,1,{largest}", ""]))
    read = {"path": "in.csv", "columns": {"k": "double", "d": "bigint", "x": "decimal(38,0)"}}
    sums = {"aggregate": {"by": ["k"], "values": {"total": "sum(x)", "n": "sum(q)"}}}
    steps = [{"derive": {"q": "d * 2 // d"}}, sums, {"sort": ["k"]}]
    datasets = {
        "sums": {"read": read, "steps": steps, "write": "sums.csv"},
        "pairs": {"sql": "select a.total, b.n from sums a join sums b using (k) order by 1", "write": "pairs.csv"},
    }
    sluice.run({"datasets": datasets, "rejects": "rejects.jsonl"}, *cuts)
    assert sluice.read("sums.csv") == "k,total,n\n0.0,5,4\nnan,7,4\n,9,4\n"
    assert sluice.read("pairs.csv") == "total,n\n5,4\n7,4\n"
    rejects = sorted(
        (row["line"] or 0, row["reason"]) for row in map(json.loads, sluice.read("rejects.jsonl").splitlines())
    )
    assert [line for line, _ in rejects] == [0, 8, 9]
    for (_, reason), words in zip(rejects, ["overflow", "division by zero", "does not fit bigint"], strict=True):
        assert words in reason


def test_a_text_column_of_over_2_gib_is_written_and_read(sluice):
    rows, width = 40_000, 54_000
    write = {"path": "wide.parquet", "compression": "zstd"}
    texts = {"sql": f"select repeat('x', {width}) || range as s from range({rows})", "write": write}
    sluice.run({"datasets": {"texts": texts}}, "--threads", 1)
    values = {"bytes": "sum(strlen(s))", "numbers": "sum(cast(ltrim(right(s, 5), 'x') as int))"}
    [totals] = sluice.records("wide.parquet", [{"aggregate": {"values": values}}], "--threads", 1)
    assert totals == {"bytes": sum(width + len(str(n)) for n in range(rows)), "numbers": sum(range(rows))}
    assert totals["bytes"] > 2**31


def test_one_text_of_over_2_gib_is_refused(sluice):
    joined = {"sql": "select string_agg(range::text, repeat('x', 1000000)) from range(2200)", "write": "out.csv"}
    message = sluice.fail({"datasets": {"joined": joined}})
    assert "2 GiB, the limit for one text" in message and len(message) < 1000
    assert not (sluice.folder / "out.csv").exists()
