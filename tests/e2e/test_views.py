"""Stored views and connections, in embedded state."""

import contextlib
import json
import sqlite3

import pytest
from harness import CUTS

ORDERS = "id,country,amount,card\n1,FR,10,a1\n2,DE,20,b2\n3,FR,30,c3\n4,FR,5,d4\n"
BY_COUNTRY = {
    "description": "Orders of one country",
    "source": "Sales",
    "parameters": {"country": "FR"},
    "read": "orders.csv",
    "steps": [{"filter": "country = '${country}'"}, {"drop": ["card"]}],
}


def succeed(sluice, *words):
    done = sluice.command(*words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if "--json" in words else done.stdout


def refuse(sluice, *words):
    done = sluice.command(*words)
    assert done.returncode == 2, done.stderr
    return done.stderr


def add(sluice, name, definition, *options):
    return succeed(sluice, "views", "add", sluice.write(f"team/{name}.yaml", definition), "--json", *options)


def reading(view, steps=()):
    return {"datasets": {"result": {"view": view, "steps": list(steps), "write": "out/result.csv"}}}


def rows(sluice, view, steps=(), *options):
    sluice.run(reading(view, steps), *options)
    return sluice.read("out/result.csv")


@pytest.fixture(autouse=True)
def orders(sluice):
    sluice.write("team/orders.csv", ORDERS)
    add(sluice, "orders", BY_COUNTRY)


@pytest.mark.parametrize("options", CUTS)
def test_a_workflow_reads_a_view_as_its_source_is_now(sluice, options):
    sluice.write("team/orders.csv", ORDERS + "5,FR,50,e5\n")
    assert rows(sluice, "orders", [{"filter": "amount > 10"}], *options) == "id,country,amount\n3,FR,30\n5,FR,50\n"


def test_each_use_has_its_own_parameters(sluice):
    datasets = {"german": {"view": {"name": "orders", "params": {"country": "DE"}}}}
    sluice.run({"datasets": datasets | reading("orders", [{"union": "german"}, {"select": ["id"]}])["datasets"]})
    assert sluice.read("out/result.csv") == "id\n1\n3\n4\n2\n"
    message = sluice.fail(reading({"name": "orders", "params": {"contry": "DE"}}), status=2)
    assert "did you mean 'country'" in message


def test_a_view_is_optimised_with_the_workflow(sluice):
    slow = {"read": "orders.csv", "steps": [{"derive": {"digest": "md5(card)"}}, {"sort": ["id"]}]}
    add(sluice, "digests", slow)
    path = sluice.write("job.yaml", reading("digests", [{"filter": "amount > 20"}]))
    steps = [activity["step"] for activity in succeed(sluice, "explain", path, "--json")["optimized"]]
    assert steps.index("filter") < steps.index("derive")


def test_show_gives_columns_and_dependencies(sluice):
    add(sluice, "large", {"level": 2, "view": "orders", "steps": [{"filter": "amount > 5"}, {"select": ["id"]}]})
    view = succeed(sluice, "views", "show", "orders", "--json")
    assert view == {
        "name": "orders",
        "level": 0,
        "source": "Sales",
        "storage": [str(sluice.folder / "team/orders.csv")],
        "description": "Orders of one country",
        "parameters": {"country": "FR"},
        "columns": [
            {"name": name, "type": type} for name, type in [("id", "bigint"), ("country", "text"), ("amount", "bigint")]
        ],
        "views": [],
        "connections": [],
        "used_by": ["large"],
    }
    assert [(view["name"], view["level"], view["views"]) for view in succeed(sluice, "views", "list", "--json")] == [
        ("large", 2, ["orders"]),
        ("orders", 0, []),
    ]
    assert "used by" in succeed(sluice, "views", "show", "orders")
    assert rows(sluice, "large") == "id\n1\n3\n"


def test_a_view_in_use_stays(sluice):
    add(sluice, "copy", {"view": "orders"})
    assert "views that read it: copy" in refuse(sluice, "views", "remove", "orders")
    add(sluice, "copy", {"read": "orders.csv"}, "--replace")
    succeed(sluice, "views", "remove", "orders")
    assert "there is no view 'orders'" in sluice.fail(reading("orders"), status=2)


@pytest.mark.parametrize(
    ("definition", "options", "message"),
    [
        ({"read": "orders.csv"}, [], "add --replace"),
        ({"view": "orders"}, ["--replace"], "cycle: orders -> orders"),
        ({"read": "orders.csv", "steps": [{"filter": "amont > 1"}]}, ["--replace"], "orders.yaml:3:11"),
        ({"read": "orders.csv", "level": "high"}, ["--replace"], "a level is a whole number"),
        ({"read": "orders.csv", "name": "My View"}, [], "cannot name a view"),
        ({"description": "nothing"}, ["--replace"], "needs an input"),
        ("- a list", ["--replace"], "a view is a map"),
    ],
)
def test_a_bad_definition_changes_nothing(sluice, definition, options, message):
    said = refuse(sluice, "views", "add", sluice.write("team/orders.yaml", definition), *options)
    assert message in said
    assert rows(sluice, "orders", [{"select": ["id"]}]) == "id\n1\n3\n4\n"


def test_a_view_may_be_json_or_a_dataset_of_a_workflow(sluice):
    described = {"name": "cards", "level": 1, "storage": "orders.csv", "steps": [{"select": ["card"]}, {"limit": 1}]}
    succeed(sluice, "views", "add", sluice.write("team/view.json", json.dumps(described)))
    assert rows(sluice, "cards") == "card\na1\n"
    datasets = {"few": {"read": "${file}", "steps": [{"limit": 1}], "write": "unused.csv"}, "more": {"from": "few"}}
    workflow = sluice.write("team/job.yaml", {"params": {"file": "none.csv"}, "datasets": datasets})
    succeed(sluice, "views", "add", "first", workflow, "--dataset", "few", "-p", "file=orders.csv")
    assert rows(sluice, "first") == "id,country,amount,card\n1,FR,10,a1\n"
    assert not (sluice.folder / "team/unused.csv").exists()
    assert "has no parameter 'file'" in sluice.fail(reading({"name": "first", "params": {"file": "x"}}), status=2)


def test_sql_defines_views_and_reads_them(sluice):
    succeed(sluice, "views", "add", "total", "--sql", "select sum(amount) as amount from Orders")
    succeed(sluice, "views", "add", sluice.write("team/cards.sql", "select id, card from 'orders.csv';"))
    query = "select card, total.amount from orders join cards using (id), total where orders.amount = 30"
    assert succeed(sluice, "query", query, "--json") == {"card": "c3", "amount": 45}
    assert "views that read it: total" in refuse(sluice, "views", "remove", "orders")
    sluice.run({"datasets": {"total": {"sql": "select amount * 2 as twice from total", "write": "twice.csv"}}})
    assert sluice.read("twice.csv") == "twice\n90\n"
    script = sluice.write("team/two.sql", "create view a as select 1 as x; create view b as select 2 as x;")
    succeed(sluice, "views", "add", script, "--dataset", "a")
    assert rows(sluice, "two") == "x\n1\n"


def test_a_late_value_widens_a_column_inside_a_view(sluice):
    sluice.write("team/late.csv", "code\n" + "1\n" * 700_000 + "x\n" + "1\n" * 700_000)
    add(sluice, "late", {"read": "late.csv"})
    assert rows(sluice, "late", [{"distinct": "all"}, {"sort": ["code"]}]) == "code\n1\nx\n"


def test_materialize_writes_to_files_and_stored_connections(sluice):
    succeed(sluice, "views", "materialize", "orders", "de.csv", "-p", "country=DE")
    assert sluice.read("de.csv") == "id,country,amount\n2,DE,20\n"
    succeed(sluice, "connections", "add", "mart", "sqlite:mart.db")
    assert succeed(sluice, "views", "materialize", "orders", "connection:mart#french", "--json")["targets"] == {
        "orders": 3
    }
    with contextlib.closing(sqlite3.connect(sluice.folder / "mart.db")) as database:
        assert database.execute("select sum(amount) from french").fetchall() == [(45,)]
    assert add(sluice, "french", {"read": {"connection": "mart", "table": "french"}})["connections"] == ["mart"]
    assert rows(sluice, "french", [{"select": ["id"]}]) == "id\n1\n3\n4\n"
    assert "views that read it: french" in refuse(sluice, "connections", "remove", "mart")


def test_find_looks_at_names_descriptions_and_columns(sluice):
    add(sluice, "payment_cards", {"read": "orders.csv", "steps": [{"select": ["card"]}], "description": "支付记录"})
    add(sluice, "all_orders", {"read": "orders.csv"})

    def find(text):
        return [view["name"] for view in succeed(sluice, "views", "find", text, "--json")]

    assert find("Card") == ["payment_cards", "all_orders"]
    assert find("one country")[0] == "orders"
    assert find("支付") == ["payment_cards"]
    assert find("zebra") == []
