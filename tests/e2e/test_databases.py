"""PostgreSQL, MySQL and SQLite as sources and targets, against real servers."""

import datetime
import itertools
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cluster import wait_for
from harness import PROGRAM, public_data
from servers import FAR_LOOPBACK, PASSWORD, QUOTED_PASSWORD, Mysql, Postgres
from web import make_certificate

pytestmark = pytest.mark.skipif("SLUICE_SERVERS" not in os.environ, reason="scripts/test installs the servers")
NUMBERS = itertools.count()


class Sqlite:
    def __init__(self, path):
        self.path = path
        self.url = f"sqlite:{path}"
        self.sql("pragma user_version = 1")

    def sql(self, sql):
        with closing(sqlite3.connect(self.path, isolation_level=None)) as connection:
            rows = [row for statement in sql.split(";") for row in connection.execute(statement)]
        return [tuple("NULL" if cell is None else str(cell) for cell in row) for row in rows]


@pytest.fixture
def sqlite(tmp_path):
    return Sqlite(tmp_path / "shop.db")


@pytest.fixture(params=["postgres", "mysql", "sqlite"])
def db(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def t():
    """A table name that no other test uses."""
    return f"t{next(NUMBERS)}"


def table(name, **options):
    return {"connection": "db", "table": name, **options}


def flow(db, read, write, steps=(), **more):
    dataset = {"read": read, "steps": list(steps), "write": write}
    return {"connections": {"db": getattr(db, "url", db)}, "datasets": {"rows": dataset}, **more}


def load(sluice, db, name, text, *options, **write):
    sluice.write("in.csv", text)
    return sluice.run(flow(db, "in.csv", table(name, **write)), *options)


def extract(sluice, db, read, steps=(), *options):
    sluice.run(flow(db, read, "out.parquet", steps), *options)
    return pq.read_table(sluice.folder / "out.parquet")


def rows(db, name, columns="*"):
    return sorted(db.sql(f"select {columns} from {name}"))


def staging_tables(db):
    catalogue = "sqlite_schema" if isinstance(db, Sqlite) else "information_schema.tables"
    column = "name" if isinstance(db, Sqlite) else "table_name"
    names = {name for (name,) in db.sql(f"select {column} from {catalogue} where {column} like 'sluice%'")}
    return names - {"sluice_commits", "sluice_cursors"}


def many(count):
    return "id,s\n" + "".join(f"{i},text {i:090}\n" for i in range(count))


def test_every_type_comes_back_as_it_went_in(sluice, db, t):
    moment = datetime.datetime(2024, 3, 31, 2, 30, 0, 123456)
    columns = {
        "b": pa.array([True, False, None]),
        "i": pa.array([-(2**63), 2**63 - 1, None]),
        "f": pa.array([0.1, -1.7976931348623157e308, None]),
        "d": pa.array([Decimal("0.05"), Decimal("-99999999.99"), None], pa.decimal128(10, 2)),
        "wide": pa.array([Decimal("9" * 31 + ".0000001"), Decimal("-0.0000001"), None], pa.decimal128(38, 7)),
        "s": pa.array(["é 😀 'q' ", "", None]),
        "raw": pa.array([b"\x00\xff\\\t\n'", b"", None]),
        "day": pa.array([datetime.date(1, 1, 1), datetime.date(9999, 12, 31), None]),
        "clock": pa.array([moment.time(), datetime.time(), None]),
        "at": pa.array([moment, datetime.datetime(1900, 1, 1), None]),
    }
    pq.write_table(pa.table(columns), sluice.folder / "in.parquet")
    sluice.run(flow(db, "in.parquet", table(t)))
    assert extract(sluice, db, table(t)).equals(pa.table(columns))
    assert staging_tables(db) == set()


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_decimals_are_exact(sluice, request, server, t):
    db = request.getfixturevalue(server)
    db.sql(f"create table {t} (a numeric(5,0), b numeric(20,4)); insert into {t} values (731, 1234567890123456.7891)")
    result = extract(sluice, db, table(t))
    assert result.schema.types == [pa.decimal128(5, 0), pa.decimal128(20, 4)]
    assert result.to_pylist() == [{"a": 731, "b": Decimal("1234567890123456.7891")}]


def test_an_unconstrained_numeric_is_never_rounded(sluice, postgres, t):
    long = "0." + "123456789" * 5
    postgres.sql(
        f"create table {t} (a numeric, b numeric); insert into {t} values (1.5, {long}), (0.000000000000000000007, 2)"
    )
    assert extract(sluice, postgres, table(t)).to_pydict() == {
        "a": [Decimal("1.5"), Decimal("7e-21")],
        "b": [long, "2"],
    }
    sluice.run(flow(postgres, table(t), table(t)))
    assert rows(postgres, t, "b") == [(long,), (long,), ("2",), ("2",)]


def test_dates_do_not_depend_on_the_time_zone(sluice, db, t):
    kind = "timestamp" if isinstance(db, Postgres) else "datetime"
    db.sql(f"create table {t} (d date, m {kind}); insert into {t} values ('2024-03-31', '2024-03-31 02:30:00')")
    for zone in ("UTC", "Asia/Tokyo", "Europe/Berlin"):
        sluice.env |= {"TZ": zone, "PGTZ": zone}
        sluice.run(flow(db, table(t), "out.csv"))
        assert sluice.read("out.csv") == "d,m\n2024-03-31,2024-03-31 02:30:00\n"


def test_a_split_column_loses_no_row(sluice, db, t):
    db.sql(f"create table {t} (k int)")
    assert extract(sluice, db, table(t, split_column="k")).num_rows == 0
    db.sql(f"insert into {t} values (1), (null), (900), (-4)")
    result = extract(sluice, db, table(t, split_column="k"), [{"sort": ["k"]}], "--workers", 3, "--split-bytes", 1)
    assert result["k"].to_pylist() == [-4, 1, 900, None]


def test_a_large_table_is_written_and_read_in_ranges(sluice, db, t):
    count = 30_000 if isinstance(db, Mysql) else 150_000
    load(sluice, db, t, many(count), "--workers", 3, "--split-bytes", 1_000_000, max_connections=2)
    read = table(t) if isinstance(db, Postgres) else table(t, split_column="id")
    assert " ranges of " in sluice.command("explain", sluice.write("job.yaml", flow(db, read, "x.csv"))).stdout
    assert sorted(extract(sluice, db, read, [], "--split-bytes", 1)["id"].to_pylist()) == list(range(count))


def test_filters_and_columns_are_pushed_down_only_with_our_meaning(sluice, db, t):
    db.sql(
        f"create table {t} (id int, s varchar(9), unused int); insert into {t} values (1,'a',0), (2,'A',0), (3,'b',0)"
    )
    steps = [{"filter": "id < 3 and s <> 'a'"}, {"select": ["id"]}]
    assert extract(sluice, db, table(t), steps)["id"].to_pylist() == [2]
    plan = json.loads(sluice.command("explain", "job.yaml", "--json").stdout)
    (select,) = (note.replace("`", '"') for note in plan["stages"][0]["notes"] if note.startswith("select"))
    assert '"id" < 3' in select
    assert "unused" not in select
    assert ("<> 'a'" in select) == isinstance(db, Postgres)


def test_a_query_is_a_source(sluice, db, t):
    db.sql(f"create table {t} (k int, x decimal(9,2)); insert into {t} values (1, 2.25), (1, 3.5)")
    read = {"connection": "db", "query": f"select k, sum(x) as total from {t} group by k -- a comment\n;"}
    assert extract(sluice, db, read).to_pylist() == [{"k": 1, "total": 5.75}]


@pytest.mark.parametrize("local_infile", ["on", "off"])
def test_awkward_texts_load_unchanged(sluice, db, t, local_infile):
    if isinstance(db, Mysql):
        db.sql(f"set global local_infile = {local_infile}")
    texts = ["D:\\2019\\new", "\\N", "a\tb", "top\n\\.\nbottom", "it's\r\n", "", None, "nul\0byte"]
    pq.write_table(pa.table({"id": range(len(texts)), "s": texts}), sluice.folder / "in.parquet")
    summary = sluice.run(flow(db, "in.parquet", table(t), rejects={"write": "rejects.jsonl"}))
    # The other two can hold a NUL.
    kept = texts[:-1] if isinstance(db, Postgres) else texts
    assert summary["rejected"] == len(texts) - len(kept)
    assert summary["targets"] == {"rows": len(kept)}
    assert extract(sluice, db, table(t), [{"sort": ["id"]}])["s"].to_pylist() == kept


def test_a_name_is_just_a_name(sluice, db, t):
    name = "a\"; drop table x --` '"
    db.sql("create table if not exists x (a int)")
    sluice.write("in.jsonl", json.dumps({name: 1, "v": 2}) + "\n")
    for _ in range(2):
        sluice.run(flow(db, "in.jsonl", table(f"{t} '\"`", mode="upsert", key=[name])))
    assert extract(sluice, db, table(f"{t} '\"`")).to_pylist() == [{name: 1, "v": 2}]
    assert rows(db, "x") == []


def test_replace_keeps_views_and_indexes_and_a_failed_one_keeps_the_rows(sluice, db, t):
    db.sql(f"create table {t} (id int); create unique index {t}_i on {t} (id); create view {t}_v as select id from {t}")
    load(sluice, db, t, "id\n1\n2\n")
    load(sluice, db, t, "id\n3\n", mode="replace")
    sluice.write("in.csv", "id\n4\n4\n")
    message = sluice.fail(flow(db, "in.csv", ["out.csv", table(t, mode="replace")]))
    assert "unique" in message.lower() or "duplicate" in message.lower()
    assert rows(db, f"{t}_v") == [("3",)]
    assert not (sluice.folder / "out.csv").exists()
    assert staging_tables(db) == set()


def test_upsert(sluice, db, t):
    load(sluice, db, t, "id,s,v\n1,a,1\n2,b,1\n", mode="upsert", key=["id"])
    load(sluice, db, t, "id,s,v\n2,B,1\n3,,1\n", mode="upsert")
    assert rows(db, t, "id, s") == [("1", "a"), ("2", "B"), ("3", "NULL")]
    sluice.write("in.csv", "id,s,v\n1,new,3\n1,old,2\n1,new,3\n1,none,\n")
    message = sluice.fail(flow(db, "in.csv", table(t, mode="upsert")))
    assert "'1'" in message
    assert "latest_by" in message
    sluice.run(flow(db, "in.csv", table(t, mode="upsert", latest_by="v")))
    assert rows(db, t, "id, s") == [("1", "new"), ("2", "B"), ("3", "NULL")]


def test_scd2_keeps_history_and_a_rerun_adds_nothing(sluice, db, t):
    history = "id, town, case when valid_to is null then 'now' else 'past' end"
    load(sluice, db, t, "id,town\n1,Oslo\n2,\n3,Lima\n", mode="scd2", key=["id"])
    for _ in range(2):
        load(sluice, db, t, "id,town\n1,OSLO\n2,\n", mode="scd2", key=["id"])
        assert rows(db, t, history) == [
            ("1", "OSLO", "now"),
            ("1", "Oslo", "past"),
            ("2", "NULL", "now"),
            ("3", "Lima", "now"),
        ]
    assert db.sql(f"select count(*) from {t} a join {t} b on a.valid_to = b.valid_from") == [("1",)]
    load(sluice, db, t, "id,town\n1,OSLO\n2,\n", mode="scd2", missing="close")
    assert rows(db, t, history)[-1] == ("3", "Lima", "past")


def test_scd2_takes_dated_snapshots_in_order_and_the_latest_can_be_corrected(sluice, db, t):
    def snapshot(day, text, missing="close"):
        load(sluice, db, t, "id,town\n" + text, mode="scd2", key="id", missing=missing, as_of=f"2026-03-0{day}")
        return rows(db, t, "id, town, case when valid_to is null then 'now' else 'past' end")

    first = snapshot(1, "1,Oslo\n2,Bonn\n")
    second = [("1", "Oslo", "past"), ("1", "Rome", "now"), ("2", "Bonn", "past"), ("3", "Lima", "now")]
    assert snapshot(2, "1,Rome\n3,Lima\n") == second
    assert snapshot(2, "1,Rome\n3,Lima\n") == second
    assert snapshot(2, "3,Kyiv\n", missing="keep") == [*second[:3], ("3", "Kyiv", "now")]
    assert "from the oldest on" in sluice.fail(flow(db, "in.csv", table(t, mode="scd2", as_of="2026-03-01")))
    assert snapshot(2, "1,Oslo\n2,Bonn\n") == first
    assert "'as_of' takes a date" in sluice.fail(flow(db, "in.csv", table(t, mode="scd2", as_of="1.3.")), status=2)


def test_new_columns(sluice, db, t):
    load(sluice, db, t, "id\n1\n")
    sluice.write("in.csv", "ID,extra\n2,x\n")
    assert "new_columns" in sluice.fail(flow(db, "in.csv", table(t)), status=2)
    sluice.run(flow(db, "in.csv", table(t, new_columns="ignore")))
    sluice.run(flow(db, "in.csv", table(t, new_columns="add")))
    assert rows(db, t) == [("1", "NULL"), ("2", "NULL"), ("2", "x")]


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_a_value_that_does_not_fit_is_a_reject(sluice, request, server, t):
    db = request.getfixturevalue(server)
    db.sql(f"create table {t} (n smallint not null, d decimal(4,1), s varchar(3), m timestamp(0) null)")
    good = "1,1.50,é😀x,2024-01-01 00:00:00"
    bad = ["40000,,,", ",1,,", "2,1.25,,", "3,1000,,", "4,,abcd,", "5,,ab  ,", "6,,,2024-01-01 00:00:00.5"]
    sluice.write("in.csv", "\n".join(["n,d,s,m", good, *bad]) + "\n")
    assert "in.csv:3" in sluice.fail(flow(db, "in.csv", table(t)))
    assert sluice.run(flow(db, "in.csv", table(t), rejects={"write": "rejects.jsonl"}))["rejected"] == len(bad)
    assert [json.loads(line)["raw"] for line in sluice.read("rejects.jsonl").splitlines()] == bad
    assert rows(db, t, "n, d, s") == [("1", "1.5", "é😀x")]


def test_mysql_changes_no_value_silently(sluice, mysql, t):
    mysql.sql(
        f"create table {t} (s varchar(9) character set utf8mb3, d date); insert into {t} values ('a', '0000-00-00')"
    )
    sluice.write("in.csv", "s\n😀\n")
    assert "string value" in sluice.fail(flow(mysql, "in.csv", table(t)))
    assert "0000-00-00" in sluice.fail(flow(mysql, table(t), "out.csv"))
    assert extract(sluice, mysql, table(t, columns={"d": "text"}))["d"].to_pylist() == ["0000-00-00"]


def test_sqlite_values_of_another_type_are_bad_rows(sluice, sqlite, t):
    sqlite.sql(f"create table {t} (n integer); insert into {t} values (1), ('abc'), (1.5)")
    assert sluice.run(flow(sqlite, table(t), "out.csv", rejects={"write": "rejects.jsonl"}))["rejected"] == 2
    assert extract(sluice, sqlite, table(t, columns={"n": "text"}))["n"].to_pylist() == ["1", "abc", "1.5"]
    assert "typo.db" in sluice.fail(flow("sqlite:typo.db", table(t), "out.csv"))
    assert not (sluice.folder / "typo.db").exists()


def test_other_postgres_types_travel_as_text(sluice, postgres, t):
    values = "('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{1,2}', '{\"a\": 1}', '1 mon 2 days')"
    postgres.sql(
        f"create table {t} (u uuid primary key, a int[], j jsonb, i interval); insert into {t} values {values}"
    )
    postgres.sql(f"create table {t}_copy (like {t} including all)")
    for _ in range(2):
        sluice.run(flow(postgres, table(t), table(f"{t}_copy", mode="upsert")))
    assert rows(postgres, f"{t}_copy") == rows(postgres, t)


def test_tables_of_one_database_are_published_together(sluice, db, t):
    db.sql(f"create table {t}_a (id int); create table {t}_b (id int check (id < 2))")
    sluice.write("in.csv", "id\n1\n2\n")
    sluice.fail(flow(db, "in.csv", [table(f"{t}_a"), table(f"{t}_b")]))
    assert rows(db, f"{t}_a") == []
    sluice.write("in.csv", "id\n1\n")
    sluice.run(flow(db, "in.csv", [table(f"{t}_a"), table(f"{t}_b"), table(f"{t}_c")]))
    assert rows(db, f"{t}_a") == rows(db, f"{t}_b") == rows(db, f"{t}_c") == [("1",)]


def events(db, name):
    kind = "timestamp" if isinstance(db, Postgres) else "datetime"
    db.sql(f"create table {name} (id int primary key, at {kind}); insert into {name} values (1, '2025-01-01 08:00:00')")
    return flow(db, table(name, incremental={"cursor": "at"}), table(f"{name}_copy"))


def test_late_commits_arrive_once(sluice, db, t):
    workflow = events(db, t)
    sluice.run(workflow)
    db.sql(f"insert into {t} values (2, '2025-01-01 08:00:00'), (3, '2025-01-01 07:59:58'), (4, null)")
    assert sluice.run(workflow)["targets"] == {"rows": 3}
    # The target's own copy of the cursor is enough.
    assert sluice.run(workflow, "--state", "elsewhere")["targets"] == {"rows": 0}
    db.sql(f"update {t} set at = '2025-01-02 00:00:00' where id = 1")
    assert sluice.run(workflow)["targets"] == {"rows": 1}
    assert rows(db, f"{t}_copy", "id") == [("1",), ("1",), ("2",), ("3",), ("4",)]


def test_a_dropped_table_is_not_made_again_from_the_newest_rows_alone(sluice, db, t):
    workflow = events(db, t)
    sluice.run(workflow)
    db.sql(f"drop table {t}_copy; insert into {t} values (2, '2025-01-02 08:00:00')")
    message = sluice.fail(workflow, status=2)
    assert f"{t}_copy is gone" in message
    sluice.shell(message.split("`")[1])
    sluice.run(workflow)
    assert rows(db, f"{t}_copy", "id") == [("1",), ("2",)]


@pytest.mark.parametrize(
    "write",
    [
        table("copy", mode="replace"),
        table("copy", mode="scd2", key="id", missing="close"),
        {"path": "out/", "partition_by": "id", "mode": "replace_partitions"},
        {"path": "out", "partition_by": "id"},
        "out/",
    ],
)
def test_new_rows_alone_cannot_replace_the_earlier_ones(sluice, sqlite, t, write):
    workflow = events(sqlite, t)
    workflow["datasets"]["rows"] |= {"steps": [{"filter": "id > 0"}], "write": write}
    assert "'rows' is incremental and gives only new rows" in sluice.fail(workflow, status=2)


def test_new_rows_can_be_merged_with_the_target_that_they_replace(sluice, sqlite, t):
    workflow = events(sqlite, t)
    sluice.run(workflow)
    sqlite.sql(f"insert into {t} values (2, '2025-01-02 08:00:00')")
    workflow["datasets"]["old"] = {"read": table(f"{t}_copy")}
    workflow["datasets"]["rows"] |= {"steps": [{"union": "old"}], "write": table(f"{t}_copy", mode="replace")}
    sluice.run(workflow)
    assert rows(sqlite, f"{t}_copy", "id") == [("1",), ("2",)]


def test_a_cursor_moves_only_with_a_commit_and_can_be_set(sluice, sqlite, t):
    events(sqlite, t)
    read = table(t, incremental={"cursor": "at", "lookback": "10m"})
    sluice.fail(flow(sqlite, read, "out.csv", [{"check": "id > 1"}]))
    workflow = flow(sqlite, read, "out.csv")
    assert [sluice.run(workflow)["targets"]["rows"] for _ in range(2)] == [1, 0]
    (cursor,) = json.loads(sluice.command("cursors", "--json").stdout)
    assert (cursor["dataset"], cursor["value"]) == ("rows", "2025-01-01 08:00:00")
    sqlite.sql(f"insert into {t} values (2, '2025-01-01T09:00:00'), (3, '2025-01-01 09:00:01')")
    assert sluice.command("cursors", "set", "rows", "2025-01-01 09:00:00").returncode == 0
    assert [sluice.run(workflow)["targets"]["rows"] for _ in range(2)] == [1, 0]
    assert sluice.command("cursors", "reset", cursor["cursor"]).returncode == 0
    assert sluice.run(workflow)["targets"]["rows"] == 3


def test_an_id_that_commits_after_a_higher_one_is_not_lost(sluice, db, t):
    db.sql(f"create table {t} (id int primary key); insert into {t} values (1), (500)")
    workflow = flow(db, table(t, incremental={"cursor": "id"}), "out.csv")
    sluice.run(workflow)
    db.sql(f"insert into {t} values (2)")
    sluice.run(workflow)
    assert sluice.read("out.csv") == "id\n2\n"


def test_a_longer_lookback_repeats_no_row_and_holds_from_the_next_run(sluice, postgres, t):
    def run(lookback):
        return sluice.run(flow(postgres, table(t, incremental={"cursor": "at", "lookback": lookback}), "out.csv"))

    postgres.sql(f"create table {t} (id int primary key, at numeric(20,10)); insert into {t} values (1, 50), (2, 100)")
    assert [run(lookback)["targets"]["rows"] for lookback in (1, 60)] == [2, 0]
    postgres.sql(f"insert into {t} values (3, 45)")
    assert run(60)["targets"]["rows"] == 1


class Relay:
    """Stands between sluice and a server on loopback. At the first packet with `trigger` in it, it calls `action`,
    passes the packet on unless that says otherwise, and with `cut` then drops the connection."""

    def __init__(self, db, trigger, action=lambda: True, cut=True):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = db.url.replace(str(db.port), str(self.listener.getsockname()[1]))
        self.port, self.trigger, self.action, self.cut = db.port, trigger, action, cut
        self.fired = False
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.create_connection(("127.0.0.1", self.port))
                for ends in ((client, server, True), (server, client, False)):
                    threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, sink, watch):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if watch and not self.fired and self.trigger(data):
                    self.fired = True
                    send = self.action()
                    if self.cut:
                        source.shutdown(socket.SHUT_RDWR)
                        sink.sendall(data if send else b"")
                        break
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.close()


def nth(count, words):
    seen = itertools.count(1)
    return lambda data: data.rstrip(b"\0").endswith(words) and next(seen) == count


@pytest.mark.parametrize("server", ["postgres", "mysql"])
@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize("commit", [1, 2], ids=["staging", "publishing"])
def test_a_connection_lost_during_commit_leaves_the_rows_once(sluice, request, server, arrives, commit, t):
    db = request.getfixturevalue(server)
    db.sql(f"create table {t} (id int)")
    with Relay(db, nth(commit, b"commit"), lambda: arrives) as relay:
        load(sluice, relay, t, "id\n1\n2\n", "--threads", 1)
    assert relay.fired
    assert rows(db, t) == [("1",), ("2",)]
    assert staging_tables(db) == set()


@pytest.mark.parametrize("holder_dies", [False, True])
def test_a_table_that_changes_during_the_read_gives_one_snapshot(sluice, postgres, holder_dies, t):
    postgres.sql(f"create table {t} as select i id, 0 v, repeat('x', 900) s from generate_series(1, 30000) i")

    def change():
        postgres.sql(f"update {t} set v = 1")
        if holder_dies:
            postgres.sql(
                "select pg_terminate_backend(pid, 5000) from pg_stat_activity where query like '%export_snapshot()'"
            )

    with Relay(postgres, nth(2, b"set jit = off"), change, cut=False) as relay:
        result = extract(sluice, relay, table(t), [{"drop": ["s"]}], "--threads", 1, "--split-bytes", 1)
    assert relay.fired
    assert sorted(result["id"].to_pylist()) == list(range(1, 30001))
    assert set(result["v"].to_pylist()) == {int(holder_dies)}


def test_a_server_that_restarts_during_the_load_gets_the_rows_once(sluice, postgres, t):
    def restart():
        postgres.stop()
        postgres.start()

    with Relay(postgres, nth(2, b"commit"), restart) as relay:
        load(sluice, relay, t, many(3000), "--threads", 1, "--split-bytes", 100_000)
    assert relay.fired
    assert postgres.sql(f"select count(*), count(distinct id) from {t}") == [("3000", "3000")]


def test_a_full_server_is_waited_for(sluice, postgres, t):
    postgres.sql(
        f"create role {t} login password 'x' connection limit 1; "
        f"create table {t} as select 1 id; grant all on {t} to {t}"
    )
    url = postgres.url.replace(f"etl:{QUOTED_PASSWORD}", f"{t}:x")
    with subprocess.Popen([postgres.client()[0], url], stdin=subprocess.PIPE) as holder:
        wait_for(lambda: postgres.sql(f"select 1 from pg_stat_activity where usename = '{t}'"), "the other session")
        path = sluice.write("job.yaml", flow(url, table(t), "out.csv"))
        with subprocess.Popen([PROGRAM, "run", path], env=sluice.env) as run:
            wait_for(
                lambda: f'too many connections for role "{t}"' in (postgres.folder / "log").read_text(), "a refusal"
            )
            postgres.sql(f"alter role {t} connection limit 9")
        holder.stdin.close()
    assert run.returncode == 0
    assert sluice.read("out.csv") == "id\n1\n"


def test_a_locked_sqlite_file_is_waited_for_and_an_overlapping_run_is_refused(sluice, sqlite, t):
    workflow = events(sqlite, t)
    path = sluice.write("job.yaml", workflow)
    with closing(sqlite3.connect(sqlite.path, isolation_level=None)) as lock:
        lock.execute("begin immediate")
        with subprocess.Popen([PROGRAM, "run", path], env=sluice.env) as first:
            wait_for(lambda: list(sluice.folder.glob(".sluice-*/rows-*")), "the staged rows")
            assert "must not overlap" in sluice.fail(workflow)
            lock.execute("rollback")
    assert first.returncode == 0
    assert rows(sqlite, f"{t}_copy", "id") == [("1",)]


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_a_wrong_password_fails_and_no_password_is_shown(sluice, request, server, t):
    db = request.getfixturevalue(server)
    db.sql(f"create table {t} (id int)")
    message = sluice.fail(flow(db.url.replace("s3cr3t", "s3cr3t2"), table(t), "out.csv"))
    assert "password" in message
    shown = [
        message,
        sluice.command(
            "run", sluice.write("job.yaml", flow(db.url.replace(QUOTED_PASSWORD, PASSWORD), table(t), "o.csv"))
        ).stderr,
    ]
    for words in (["explain"], ["explain", "--json"], ["run", "--json"]):
        done = sluice.command(*words, sluice.write("job.yaml", flow(db, table(t), table(f"{t}_copy"))))
        assert done.returncode == 0, done.stderr
        shown += [done.stdout, done.stderr]
    assert not [text for text in shown if "s3cr3t" in text or "ss/word" in text]


@pytest.mark.parametrize(("server", "option"), [("postgres", "sslmode=disable"), ("mysql", "ssl-mode=required")])
def test_another_machine_must_prove_itself_unless_the_url_says_otherwise(sluice, request, server, option):
    url = request.getfixturevalue(server).url.replace("127.0.0.1", FAR_LOOPBACK)
    read = {"connection": "db", "query": "select 7 as n"}
    message = sluice.fail(flow(url, read, "out.csv"))
    assert "must prove itself by TLS" in message and option in message
    sluice.run(flow(f"{url}?{option}", read, "out.csv"))
    assert sluice.read("out.csv") == "n\n7\n"


def test_a_certificate_counts_only_with_its_authority_and_name(sluice):
    server = Postgres("fsync=off", "ssl=on", "ssl_cert_file=../tls.crt", "ssl_key_file=../tls.key")
    certificate, key = make_certificate(server.folder)
    if server.user:
        shutil.chown(key, server.user)
    read = {"connection": "db", "query": "select ssl from pg_stat_ssl where pid = pg_backend_pid()"}
    with server:
        url = f"{server.url}?hostaddr={FAR_LOOPBACK}"
        assert "certificate verify failed" in sluice.fail(flow(url, read, "out.csv"))
        url += f"&sslrootcert={certificate}"
        assert "does not match" in sluice.fail(flow(url.replace("127.0.0.1", "localhost"), read, "out.csv"))
        sluice.run(flow(url, read, "out.csv"))
    assert sluice.read("out.csv") == "ssl\ntrue\n"


def test_a_commit_is_synced_though_the_server_would_not_wait(sluice, postgres, t):
    postgres.sql(f"create table {t} (id int, setting text default current_setting('synchronous_commit'))")
    load(sluice, f"{postgres.url}?options=-csynchronous_commit%3Doff", t, "id\n1\n")
    assert postgres.sql(f"select setting from {t}") == [("local",)]


def test_a_vacuum_that_renumbers_rows_starts_the_job_over(sluice, cluster, sqlite):
    count = 1000
    numbers = f"with recursive r(n) as (select 1 union all select n + 1 from r where n < {count}) select n from r"
    sqlite.sql(f"create table t (n bigint); insert into t {numbers}; delete from t where n % 4 = 0")
    cluster.start_master()
    steps = [{"aggregate": {"values": {"rows": "count(*)"}}}]
    job = cluster.submit(sluice.write("job.yaml", flow(sqlite, table("t"), "out.csv", steps)))
    cluster.status_when(job, lambda status: status["status"] != "planning")
    sqlite.sql("vacuum")
    cluster.start_worker("a")
    assert "snapshot that was being read has ended" in json.dumps(cluster.outcome(job))
    assert sluice.read("out.csv") == f"rows\n{count * 3 // 4}\n"


def test_a_misspelt_table_gets_a_hint(sluice, db):
    db.sql("create table if not exists invoices (id int)")
    assert "did you mean 'invoices'" in sluice.fail(flow(db, table("invoises"), "out.csv"), status=2)


def test_chinook_goes_through_every_database_unchanged(sluice, postgres, mysql):
    source = sluice.write("chinook.db", (public_data("chinook") / "Chinook.sqlite").read_bytes())
    with closing(sqlite3.connect(source)) as original:
        for (name,) in original.execute("select name from sqlite_schema where type = 'table'").fetchall():
            places = [f"sqlite:chinook.db#{name}", f"{postgres.url}#music.{name}", f"{mysql.url}#{name}", "out.parquet"]
            for pair in itertools.pairwise(places):
                done = sluice.command("copy", *pair)
                assert done.returncode == 0, done.stderr
            copied = [tuple(map(str, row.values())) for row in pq.read_table(sluice.folder / "out.parquet").to_pylist()]
            expected = original.execute(f"select * from {name}")
            assert sorted(copied) == sorted(
                tuple(f"{v:.2f}" if isinstance(v, float) else str(v) for v in row) for row in expected
            )
