"""Whole .sql files, and `sql` in a YAML workflow."""

import json
import sqlite3
from contextlib import closing

import duckdb
import pytest


def run(sluice, script, *options):
    done = sluice.command("run", sluice.write("job.sql", script), "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(sluice, script, *options):
    done = sluice.command("run", sluice.write("job.sql", script), *options)
    assert done.returncode == 2, done.stderr
    return done.stderr


def test_the_same_script_writes_the_same_files_in_duckdb(sluice, monkeypatch):
    sluice.write("in.txt", "made today\nid;day;price\n1;31.01.2024;1,5\n2;01.02.2024;-\n")
    sluice.write("in.json", '{"id": 1, "kind": "a"}\n{"id": 2, "kind": "b"}\n')
    script = """\ufeff-- it's a script
        set variable out = 'theirs';
        set variable least = 0;
        begin transaction;
        drop table if exists prices;
        create or replace temp table Prices as
          from read_csv('in.txt', delim = ';', skip = 1, header = true, nullstr = '-', decimal_separator = ',',
                        dateformat = '%d.%m.%Y', types = {'price': 'decimal(5,2)'});
        create view kinds (id, sort) as from read_json('in.json') where id > getvariable('least');
        copy prices to (getvariable('out') || '/prices.csv') (delimiter '|', header false, null 'none');
        copy kinds (sort) to (getvariable('out') || '/kinds.json');
        copy (from prices join kinds using (id) order by id desc) to (getvariable('out') || '/both') (format csv);
        commit;""".replace("\n", "\r\n")
    assert run(sluice, script, "-p", "out=ours")["targets"] == {"Prices": 2, "kinds.json": 2, "both": 2}
    monkeypatch.chdir(sluice.folder)
    (sluice.folder / "theirs").mkdir()
    duckdb.connect().execute(script[1:])
    for name in ("prices.csv", "kinds.json", "both"):
        assert sluice.read(f"ours/{name}") == sluice.read(f"theirs/{name}")


def test_columns_lists_all_that_a_file_gives(sluice):
    sluice.write("in.jsonl", '{"a": 1, "b": 2, "c": 3}\n')
    sluice.write("in.csv", "1,2\n")
    query = """from read_json('in.jsonl', columns = {'c': 'int', 'a': 'double'}),
                    read_csv('in.csv', header = false, columns = {'x': 'int', 'y': 'text'})"""
    run(sluice, f"copy ({query}) to 'out.json'")
    assert sluice.read("out.json") == '{"c":3,"a":1.0,"x":1,"y":"2"}\n'


def test_partitions(sluice):
    run(sluice, "copy (select range as n, n % 2 as odd from range(5)) to 'out' (format parquet, partition_by (odd))")
    rows = duckdb.sql(f"select n from '{sluice.folder}/out/odd=1/*.parquet' order by n").fetchall()
    assert rows == [(1,), (3,)]


def test_parameters_are_values(sluice):
    script = """set variable rate = 1.5;
                copy (select $word as a, '<${word}>' as b, 2 * $rate as c from range(9) limit $n) to '${out}/x.csv'"""
    run(sluice, script, "-p", "word=') or ${n} --", "-p", "n=1", "-p", "out=o", "-p", "rate=1.255")
    assert sluice.read("o/x.csv") == "a,b,c\n') or ${n} --,<') or ${n} -->,2.510\n"
    assert "job.sql:2:30: unknown parameter 'word'" in refusal(sluice, script, "-p", "out=o")
    assert "no parameter 'wor'" in refusal(sluice, script, "-p", "wor=1")


def test_tables_of_a_database(sluice):
    def rows(table):
        with closing(sqlite3.connect(sluice.folder / "shop.db")) as database:
            return database.execute(f"select * from {table} order by 1").fetchall()

    attach = "attach 'shop.db' as shop (type sqlite);"
    upsert = "insert into shop.stock values (2, 21), (5, 50) on conflict (id) do update set n = excluded.n"
    with closing(sqlite3.connect(sluice.folder / "shop.db")) as database:
        database.execute("create table stock (id integer primary key, n integer)")
    run(sluice, attach + "insert into shop.stock select 1 as n, 10 as id")
    run(sluice, attach + "insert into shop.stock (n, id) values (20, 2)")
    run(sluice, attach + "insert into shop.stock by name select 30 as n, 3 as id")
    run(sluice, attach + upsert)
    assert rows("stock") == [(1, 10), (2, 21), (3, 30), (5, 50)]
    total = "table shop.total as select sum(stock.n)::bigint as n from shop.stock"
    connections = sluice.write("connections.yaml", {"shop": "sqlite:shop.db"})
    run(sluice, "create " + total, "--connections", connections)
    assert "exists already" in refusal(sluice, attach + "create " + total)
    run(sluice, attach + "create or replace " + total)
    assert rows("total") == [(111,)]
    assert "takes 2 columns" in refusal(sluice, attach + "insert into shop.stock select 1")
    assert "nothing is written until" in refusal(sluice, f"{attach}{upsert}; copy shop.stock to 'x.csv'")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("update t set a = 1", "1:1: the statement UPDATE is not supported"),
        ("create macro f(x) as x", "1:8: CREATE MACRO is not supported"),
        ("create table t (a int)", "1:16: CREATE TABLE with column types is not supported"),
        ("copy t from 'in.csv'", "1:8: COPY FROM is not supported"),
        ("insert into t select 1", "1:13: INSERT into a table of the script is not supported"),
        ("select 1", "1:1: these rows go nowhere"),
        ("create view t as select 1", "the script writes nothing"),
        ("create view t as select 1;\ncreate or replace view T as select 2", "2:1: 'T' is defined on line 1 already"),
        ("copy (select 1) to 'in.csv';\ncopy (from 'in.csv') to 'x.csv'", "2:12: line 1 writes this"),
        ("copy (select 1) to 'x.csv';\ncopy (select 2) to 'x.csv'", "is written on line 1 already"),
        ("copy (from dwh.sales) to 'x.csv'", "1:12: there is no connection 'dwh'"),
    ],
)
def test_refusals(sluice, script, message):
    sluice.write("in.csv", "a\n1\n")
    assert message in refusal(sluice, script)


def test_sql_in_a_workflow(sluice):
    sluice.write("sales.csv", "id,amount\n1,5\n2,x\n1,7\n")
    sluice.write("names.csv", "id,name\n1,it's\n2,Bo\n")
    workflow = """
params: {name: "it's"}
datasets:
  totals:
    sql: |
      -- each customer's total
      select name, sum(amount) as total from Sales join 'names.csv' using (id)
      where name = $name and name = '${name}' and id in (select id from sales) group by all;
    steps:
      - derive: {twice: total * 2}
    write: out.csv
  sales:
    read: {path: sales.csv, columns: {amount: int}}
rejects: bad.jsonl
"""
    assert sluice.run(workflow)["rejected"] == 1
    assert sluice.read("out.csv") == "name,total,twice\nit's,12,24\n"
    assert "job.yaml:7:24: unknown column 'amont'" in sluice.fail(workflow.replace("(amount)", "(amont)"), status=2)


def test_a_late_value_widens_a_file_that_a_query_names(sluice):
    sluice.write("in.csv", "code\n" + "1\n" * 1_500_000 + "A7\n" + "1\n" * 500_000)
    run(sluice, "copy (select distinct code from 'in.csv' order by code) to 'out.csv'")
    assert sluice.read("out.csv") == "code\n1\nA7\n"
