"""MongoDB as a source and a target, against a real server and a real sharded cluster."""

import itertools
import json
import os
import random
import uuid
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

if "SLUICE_MONGO" not in os.environ:
    pytest.skip("scripts/test installs MongoDB", allow_module_level=True)

from bson import Binary, Decimal128, Int64, ObjectId, Regex
from mongo_servers import Mongo
from servers import FAR_LOOPBACK

NUMBERS = itertools.count()
START = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def sharded():
    with Mongo(shards=2) as server:
        yield server


@pytest.fixture
def c(mongo):
    """A collection that no other test uses."""
    return mongo.db[f"c{next(NUMBERS)}"]


def at(collection, **options):
    return {"connection": "db", "table": collection.name, **options}


def flow(server, read, write, steps=(), **more):
    return {
        "connections": {"db": server.url},
        "datasets": {"d": {"read": read, "steps": list(steps), "write": write}},
    } | more


def extract(sluice, server, read, steps=(), *options):
    sluice.run(flow(server, read, "out.parquet", steps), *options)
    return pq.read_table(sluice.folder / "out.parquet")


def rows(table):
    return Counter(json.dumps(row, default=str) for row in table.to_pylist())


def explain(sluice, server, read, steps):
    done = sluice.command("explain", sluice.write("job.yaml", flow(server, read, "out.parquet", steps)))
    assert done.returncode == 0, done.stderr
    return done.stdout


def load(sluice, server, records, write, **more):
    sluice.write("in.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    return flow(server, "in.jsonl", write, **more)


def stored(collection, key="k"):
    return list(collection.find({}, {"_id": 0}).sort(key))


def parcels(count):
    return [{"date": START + timedelta(hours=i), "name": f"n{i * 7 % 50}", "weight": i % 9} for i in range(count)]


@contextmanager
def failing(server, command, mode, **how):
    """Makes the server fail a command, and checks that it did."""
    admin = server.client.admin
    data = {"failCommands": [command], **how}
    before = admin.command("configureFailPoint", "failCommand", mode=mode, data=data)["count"]
    try:
        yield
    finally:
        after = admin.command("configureFailPoint", "failCommand", mode="off")["count"]
    assert after > before


def test_every_type_is_read_and_written_back(sluice, mongo, c):
    document = {
        "_id": ObjectId(),
        "text": "é\0😀",
        "flag": True,
        "when": START,
        "price": Decimal128("19.90"),
        "real": 0.1,
        "raw": b"\0\xff",
        "address": {"city": "Oslo", "lines": [{"n": 1}, {"n": None}]},
        "pattern": Regex("a b", "i"),
    }
    c.insert_one(document)
    expected = document | {"_id": str(document["_id"]), "price": Decimal("19.90")}
    expected["pattern"] = '{"$regularExpression":{"pattern":"a b","options":"i"}}'
    assert extract(sluice, mongo, at(c)).to_pylist() == [expected]
    sluice.run(flow(mongo, at(c), at(c.copy)))
    assert list(c.copy.find()) == list(c.find())


def test_uuids_are_text(sluice, mongo, c):
    value = uuid.uuid4()
    c.insert_one({"_id": Binary.from_uuid(value)})
    assert extract(sluice, mongo, at(c)).to_pylist() == [{"_id": str(value)}]


def test_mixed_numbers_are_exact(sluice, mongo, c):
    texts = ["7", "9007199254740993", "0.1", "-1234567890123456789.012345", "1e-7"]
    values = [7, Int64(texts[1]), 0.1, Decimal128(texts[3]), 1e-7]
    c.insert_many({"_id": i, "x": x, "far": x if i else 1e300} for i, x in enumerate(values))
    table = extract(sluice, mongo, at(c))
    assert table["x"].type == pa.decimal128(38, 7)
    assert table["x"].to_pylist() == [Decimal(text) for text in texts]
    assert [Decimal(text) for text in table["far"].to_pylist()] == [Decimal(text) for text in ["1e300", *texts[1:]]]


def test_what_the_sample_missed_widens_the_schema(sluice, mongo, c):
    documents = [{"_id": i, "x": i, "s": {"a": 1}} for i in range(3000)]
    documents[1400] |= {"x": 0.5, "z": "late"}
    documents[1600] |= {"s": {"b": True}, "y": START}
    c.insert_many(documents)
    table = extract(sluice, mongo, at(c, ranges=4), [{"drop": ["_id"]}])
    assert table.column_names == ["x", "s", "y", "z"]
    assert table["x"].to_pylist() == [document["x"] for document in documents]
    assert table.slice(1600, 1).to_pylist() == [{"x": 1600, "s": {"a": None, "b": True}, "y": START, "z": None}]


@pytest.mark.parametrize("late", ["n/a", [1]])
def test_a_filter_does_not_hide_a_bad_value(sluice, mongo, c, late):
    c.insert_many({"_id": i, "x": late if i == 1500 else i} for i in range(3000))
    c.create_index("x")
    message = sluice.fail(flow(mongo, at(c), "out.csv", [{"filter": "x + 0 > 5 and x > 2990"}]))
    assert "is no bigint, in the document with _id 1500" in message


def test_declared_types_convert_and_reject(sluice, mongo, c):
    c.insert_many({"_id": i, "x": x} for i, x in enumerate([1, "20", 30.0, 2.5, "many"]))
    read = at(c, columns={"x": "int", "absent": "date"})
    summary = sluice.run(flow(mongo, read, "out.csv", [{"filter": "x > 1"}], rejects={"write": "bad.jsonl"}))
    assert sluice.read("out.csv") == "_id,x,absent\n1,20,\n2,30,\n"
    assert summary["rejected"] == 2


def test_ranges_skip_no_type_of_id(sluice, mongo, c):
    odd = [None, float("nan"), -1.5, "a", "", {"k": 1}, b"x", ObjectId(), True, START, Decimal128("1e40")]
    c.insert_many({"_id": key, "n": n} for n, key in enumerate([*odd, *range(2, 300), *(f"s{i}" for i in range(200))]))
    table = extract(sluice, mongo, at(c, ranges=9), [], "--workers", "3")
    assert sorted(table["n"].to_pylist()) == list(range(509))
    assert "in 9 ranges" in explain(sluice, mongo, at(c, ranges=9), [])


def test_a_killed_cursor_is_read_again(sluice, mongo, c):
    c.insert_many({"_id": i} for i in range(20_000))
    with failing(mongo, "getMore", {"times": 1}, errorCode=237):
        table = extract(sluice, mongo, at(c, ranges=1, access="scan"), [], "--workers", "2")
    assert table["_id"].to_pylist() == list(range(20_000))


FILTERS = [
    "i >= 2 and 7 > i",
    "i <> 3",
    "i in (1, 2) or s = 'b'",
    "i > 2.5",
    "s is null",
    "s is not null and s < 'b'",
    "d <= 0.1",
    "d = 0.1",
    "d > 1",
    "m <= 0.1",
    "m >= 0.3",
    "t > timestamptz '2024-01-01 00:00:00.0015'",
    "t < date '2024-01-02'",
    "not b",
    "o.x = 1",
]


@pytest.fixture(scope="module")
def varied(mongo):
    choose = random.Random(1).choice
    values = {
        "i": [*range(9), Int64(2**40)],
        "s": ["a", "b", "B", "", "é"],
        "d": [0.1, 0.3, 2, float("nan")],
        "m": [0.1, 0.3, Decimal128("0.1"), Decimal128("0.30"), 1],
        "t": [START + timedelta(milliseconds=n) for n in (1, 2, 10**9)],
        "b": [True, False],
        "o": [{"x": 1}, {"x": 2}, {}],
    }
    documents = [{name: choose([*some, None]) for name, some in values.items() if choose(range(6))} for _ in range(400)]
    mongo.db.varied.insert_many(documents)
    for field in ("i", "m", "d"):
        mongo.db.varied.create_index(field)
    return mongo.db.varied


def compare_pushed_with_plain(sluice, server, read, steps):
    """Runs each list of steps on its own scan, with the optimiser and without. Returns the optimised plan."""

    def run(options, *words):
        # Reads with equal options would share one scan.
        datasets = {
            f"d{i}": {"read": options | {"max_connections": i + 1}, "steps": some, "write": f"{i}.parquet"}
            for i, some in enumerate(steps)
        }
        sluice.run({"connections": {"db": server.url}, "datasets": datasets}, *words)
        return [rows(pq.read_table(sluice.folder / f"{i}.parquet")) for i in range(len(steps))]

    expected = run(read | {"group_in_server": "never"}, "--optimizer", "off")
    for pushed, plain, some in zip(run(read), expected, steps, strict=True):
        assert pushed == plain and plain, some
    return sluice.command("explain", "job.yaml").stdout


def test_pushed_filters_keep_our_meaning(sluice, mongo, varied):
    plan = compare_pushed_with_plain(sluice, mongo, at(varied), [[{"filter": text}] for text in FILTERS])
    assert plan.count('"$match"') == len(FILTERS)


def test_pushed_aggregates_keep_our_meaning(sluice, mongo, varied):
    values = {"n": "count(*)", "c": "count(s)", "sum": "sum(i)", "avg": "avg(i)", "low": "min(s)", "high": "max(t)"}
    steps = [
        [{"aggregate": {"by": ["s", "b"], "values": values}}],
        [{"filter": "i > 3 and s <> 'a'"}, {"aggregate": {"by": ["t"], "values": values}}],
        [{"filter": "i < 0"}, {"aggregate": {"values": values}}],
        [{"aggregate": {"by": ["s"], "values": {"sum": "sum(d)"}}}],
    ]
    plan = compare_pushed_with_plain(sluice, mongo, at(varied, group_in_server="always", ranges=3), steps)
    assert plan.count('"$group"') == 3


@pytest.mark.parametrize("late", [0.5, Int64(2**63 - 1)])
def test_a_sum_that_the_server_would_round_is_made_here(sluice, mongo, c, late):
    c.insert_many({"_id": i, "x": late if i == 1500 else 1} for i in range(3000))
    table = extract(sluice, mongo, at(c), [{"aggregate": {"values": {"sum": "sum(x)"}}}])
    assert table["sum"].to_pylist() == [2999 + late]


def test_a_collation_does_not_change_comparisons(sluice, mongo, c):
    mongo.db.create_collection(c.name, collation={"locale": "en", "strength": 1})
    c.insert_many({"_id": f"{s}{i}", "s": s} for i, s in enumerate("aAbB" * 20))
    steps = [{"filter": "s < 'a'"}, {"aggregate": {"by": ["s"], "values": {"n": "count(*)"}}}, {"sort": ["s"]}]
    table = extract(sluice, mongo, at(c, ranges=4, group_in_server="always"), steps)
    assert table.to_pylist() == [{"s": "A", "n": 20}, {"s": "B", "n": 20}]


def test_a_narrow_range_takes_the_index_and_a_wide_one_does_not(sluice, mongo, c):
    c.insert_many(parcels(2400))
    c.create_index("date")
    c.create_index("date", name="some", partialFilterExpression={"weight": 1})
    narrow, wide = ([{"filter": f"date < date '{day}'"}] for day in ("2024-01-02", "2025-01-01"))
    assert 'by the index "date_1"' in explain(sluice, mongo, at(c), narrow)
    assert "by a collection scan; about 100.0%" in explain(sluice, mongo, at(c), wide)
    for access in ("index", "scan", "ranges"):
        assert extract(sluice, mongo, at(c, access=access, ranges=3), narrow).num_rows == 24
    assert set(c.index_information()) == {"_id_", "date_1", "some"}


def test_a_view_is_read(sluice, mongo, c):
    c.insert_many(parcels(10))
    view = mongo.db.create_collection(c.name + "v", viewOn=c.name, pipeline=[{"$project": {"_id": 0, "weight": 1}}])
    assert extract(sluice, mongo, at(view), [{"filter": "weight > 6"}]).to_pylist() == [{"weight": 7}, {"weight": 8}]


def test_incremental_reads_each_document_once(sluice, mongo, c):
    job = flow(mongo, at(c, incremental={"cursor": "date", "lookback": "2h"}, ranges=2), at(c.copy))
    c.insert_many(parcels(10))
    assert sluice.run(job)["targets"] == {"d": 10}
    assert sluice.run(job)["targets"] == {"d": 0}
    c.insert_many({"date": START + timedelta(hours=hours), "name": "new", "weight": 0} for hours in (8, 9, 30))
    assert sluice.run(job)["targets"] == {"d": 3}
    assert list(c.copy.find().sort("_id")) == list(c.find().sort("_id"))
    c.copy.drop()
    assert "is gone" in sluice.fail(job, status=2)


def test_append_replace_and_upsert(sluice, mongo, c):
    sluice.run(load(sluice, mongo, [{"k": 1, "v": "a"}], at(c)))
    sluice.run(load(sluice, mongo, [{"k": 2, "v": "b"}], at(c)))
    c.update_one({"k": 2}, {"$set": {"own": True}})
    changes = [{"k": 2, "v": "c"}, {"k": 2, "v": "d"}, {"k": 3, "v": None}]
    assert "(k) = [2] stands in more than one row" in sluice.fail(
        load(sluice, mongo, changes, at(c, mode="upsert", key="k"))
    )
    sluice.run(load(sluice, mongo, changes, at(c, mode="upsert", key="k", latest_by="v")))
    assert stored(c) == [{"k": 1, "v": "a"}, {"k": 2, "v": "d", "own": True}, {"k": 3, "v": None}]
    c.create_index("v", unique=True)
    sluice.run(load(sluice, mongo, [{"k": 9, "v": "z"}], at(c, mode="replace")))
    assert stored(c) == [{"k": 9, "v": "z"}]
    assert c.index_information()["v_1"]["unique"]
    assert not [name for name in mongo.db.list_collection_names() if name.startswith("sluice_")]


def test_upsert_by_two_keys(sluice, mongo, c):
    c.insert_many([{"k": 1, "j": 1, "v": 0}, {"k": 1, "j": 2, "v": 0}])
    sluice.run(load(sluice, mongo, [{"k": 1, "j": j, "v": 5} for j in (2, 3)], at(c, mode="upsert", key=["k", "j"])))
    assert [(d["j"], d["v"]) for d in stored(c, "j")] == [(1, 0), (2, 5), (3, 5)]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"_id": 1, "k": 5}, "(_id) = [1] is there already"),
        ({"_id": 7, "k": 5}, "(_id) = [7] stands in more than one row"),
        ({"_id": 5, "k": 1}, "(k) = [1] is there already"),
        ({"_id": 5, "k": -1}, "validator"),
    ],
)
def test_what_the_collection_would_refuse_changes_nothing(sluice, mongo, c, record, message):
    mongo.db.create_collection(c.name, validator={"k": {"$gt": 0}})
    c.create_index("k", unique=True)
    c.insert_one({"_id": 1, "k": 1})
    assert message in sluice.fail(load(sluice, mongo, [{"_id": 7, "k": 7}, record], at(c)))
    assert stored(c) == [{"k": 1}]


def test_values_that_do_not_fit_are_rejected(sluice, mongo, c):
    good = {"k": 0, "s": "", "t": "2024-01-01 00:00:00.001", "m": "1"}
    bad = [{"s": "x" * 2**24}, {"t": "2024-01-01 00:00:00.0001"}, {"m": "1" * 35}]
    steps = [{"cast": {"t": "timestamp", "m": "decimal(38,0)"}}]
    job = load(
        sluice, mongo, [good, *(good | change for change in bad)], at(c), steps=steps, rejects={"write": "bad.jsonl"}
    )
    assert sluice.run(job)["rejected"] == 3
    assert c.count_documents({}) == 1


def test_an_insert_that_is_retried_after_a_part_adds_nothing_twice(sluice, mongo, c):
    c.insert_one({"k": -1})
    job = load(sluice, mongo, [{"k": k, "pad": "x" * 1000} for k in range(3000)], at(c))
    # The server stores the batch, and then reports a failure.
    with failing(mongo, "insert", {"times": 1}, writeConcernError={"code": 91, "errmsg": "shutting down"}):
        assert sluice.run(job)["retries"] > 0
    assert [document["k"] for document in stored(c)] == list(range(-1, 3000))


def test_a_merge_that_is_repeated_adds_nothing_twice(sluice, mongo, c):
    c.insert_one({"k": -1})
    job = load(sluice, mongo, [{"k": k} for k in range(50)], at(c))
    # Only a command that writes gets this far.
    with failing(mongo, "aggregate", {"times": 2}, writeConcernError={"code": 91, "errmsg": "shutting down"}):
        sluice.run(job)
    assert [document["k"] for document in stored(c)] == list(range(-1, 50))


def test_mistakes_say_what_to_do(sluice, mongo, c):
    c.insert_one({"k": 1})
    assert "there is no mongodb://" in sluice.fail(flow(mongo, at(c) | {"table": "nothing"}, "o.csv"), status=2)
    assert "mongos" in sluice.fail(flow(mongo, at(c), at(c.new, shard_key="k")), status=2)
    secret = flow(mongo, at(c), "o.csv") | {"connections": {"db": mongo.url.replace("//", "//etl:s3cr3t@")}}
    done = sluice.command("run", sluice.write("job.yaml", secret))
    assert "Authentication failed" in done.stderr and "s3cr3t" not in done.stderr


def test_a_sharded_collection_is_split_loaded_and_read(sluice, sharded):
    target = sharded.db.loaded
    records = [{"k": k, "name": f"n{k % 5}"} for k in range(1000)]
    sluice.run(load(sluice, sharded, records, at(target, shard_key="k")))
    counts = [shard["count"] for shard in target.aggregate([{"$collStats": {"count": {}}}])]
    assert len(counts) == 2 and min(counts) > 400
    changes = [{"k": k, "name": "new"} for k in (0, 999, 1000)]
    assert "whole shard key" in sluice.fail(
        load(sluice, sharded, changes, at(target, mode="upsert", key="name")), status=2
    )
    sluice.run(load(sluice, sharded, changes, at(target, mode="upsert", key="k")))
    assert sorted(extract(sluice, sharded, at(target, ranges=3))["k"].to_pylist()) == list(range(1001))
    count = [{"aggregate": {"by": ["name"], "values": {"n": "count(*)"}}}]
    assert '"$group"' in explain(sluice, sharded, at(target), count)
    counted = {row["name"]: row["n"] for row in extract(sluice, sharded, at(target), count).to_pylist()}
    assert counted == Counter(document["name"] for document in target.find())
    sluice.run(load(sluice, sharded, changes, at(target, mode="replace", shard_key={"k": "hashed"})))
    assert stored(target) == changes
    assert sharded.client.config.collections.find_one({"_id": "etl.loaded"})["key"] == {"k": "hashed"}


def advise(sluice, *words):
    done = sluice.command("advise", "shard-key", *words, "--json")
    assert done.returncode == 0, done.stderr
    return {(c["key"], c["kind"]): c for c in json.loads(done.stdout)["candidates"]}


def test_advice_puts_the_coarse_field_before_the_queried_one(sluice, mongo, c):
    c.insert_many(parcels(3000))
    keys = advise(sluice, f"{mongo.url}#{c.name}", "--range", "date", "--group", "name", "--shards", "4")
    assert next(iter(keys)) == ('{"name":1,"date":1}', "compound")
    by_date = keys['{"date":1}', "range"]
    assert by_date["shards_touched"] < 2 and by_date["largest_share"] == pytest.approx(0.25, abs=0.01)
    assert "only grows" in by_date["warnings"][0]
    assert keys['{"date":"hashed"}', "hashed"]["shards_touched"] == 4
    assert sum("updateZoneKeyRange" in command for command in keys['{"date":1}', "zoned"]["commands"]) == 64
    assert set(c.index_information()) == {"_id_"}


def test_advice_reads_workflows_and_warns_of_few_values(sluice, mongo, c):
    c.insert_many({"paid": i % 10 > 0} for i in range(500))
    job = sluice.write("job.yaml", flow(mongo, at(c), "out.csv", [{"filter": "paid"}]))
    keys = advise(sluice, "--workflow", job, "--shards", "2")
    assert "uneven" in keys['{"paid":1}', "range"]["warnings"][0]
    assert keys['{"paid":1}', "range"]["largest_share"] > 0.89
    assert next(iter(keys.values()))["largest_share"] < 0.6


def test_another_machine_must_prove_itself_unless_the_url_says_otherwise(sluice, mongo, c):
    c.insert_one({"_id": 7})
    url = mongo.url.replace("127.0.0.1", FAR_LOOPBACK)
    refused = sluice.command("copy", f"{url}#{c.name}", "out.csv")
    assert refused.returncode == 1 and "must prove itself by TLS" in refused.stderr
    assert sluice.command("copy", f"{url}?tls=false#{c.name}", "out.csv").returncode == 0
    assert sluice.read("out.csv") == "_id\n7\n"


def test_a_target_is_checked_on_the_primary_whatever_the_url_prefers(sluice, sharded):
    """The shards have no secondary, so a read that asked for one would fail."""
    sluice.write("in.csv", "_id\n7\n")
    done = sluice.command("copy", "in.csv", f"{sharded.url}?readPreference=secondary#preferred")
    assert done.returncode == 0, done.stderr
    assert list(sharded.db.preferred.find()) == [{"_id": 7}]
