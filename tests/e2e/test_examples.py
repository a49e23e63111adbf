"""The examples in workflows/ give the right rows: those in their expected/ folder, or on real servers."""

import csv
import json
import re
import shutil
import uuid
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from harness import ROOT, public_data

EXAMPLES = sorted(
    path
    for expected in (ROOT / "workflows").glob("*/expected")
    for path in expected.parent.glob(f"{expected.parent.name}.*")
    if path.suffix in (".yaml", ".sql")
)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_example(sluice, example):
    done = sluice.command("run", example, "-p", f"out={sluice.folder}/out")
    assert done.returncode == 0, done.stderr
    expected = {path.name: path.read_text() for path in (example.parent / "expected").iterdir()}
    assert expected
    assert {name: sluice.read(f"out/{name}") for name in expected} == expected


def table(path):
    with path.open(newline="") as file:
        return [[Decimal(cell) if re.fullmatch(r"[\d.]+", cell) else cell for cell in row] for row in csv.reader(file)]


def test_the_shop_example_gives_the_jaffle_shop_models(sluice):
    data = public_data("jaffle_shop")
    done = sluice.command("run", ROOT / "workflows/shop/shop.yaml", "-p", f"data={data}", "-p", f"out={sluice.folder}")
    assert done.returncode == 0, done.stderr
    for name in ("customers", "orders"):
        assert table(sluice.folder / f"{name}.csv") == table(data / f"expected_{name}.csv")


def test_the_workflow_of_the_readme_runs_on_the_sales_example(sluice):
    for path in (ROOT / "workflows/sales").glob("*.csv"):
        sluice.write(path.name, path.read_text().replace("two", "2"))
    workflow = re.search(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert sluice.run(workflow)["rejected"] == 1
    assert sorted(sluice.read("out/revenue.csv").split()) == ["DE,117.10", "JP,364.00", "NO,63.75", "country,revenue"]


INDEX = (ROOT / "workflows/README.md").read_text()


@pytest.fixture
def follow(sluice):
    """Types the commands under a heading of the examples' index, in a copy of their folder."""
    shutil.copytree(ROOT / "workflows", sluice.folder, ignore=shutil.ignore_patterns("out"), dirs_exist_ok=True)
    return lambda heading: sluice.shell(re.search(rf"# {heading}\n.*?```sh\n(.*?)```", INDEX, re.DOTALL)[1])


def test_the_index_lists_every_example(sluice, follow):
    folders = [path.name for path in (ROOT / "workflows").iterdir() if path.is_dir()]
    assert sorted(re.findall(r"^\| \[(\w+)\]", INDEX, re.MULTILINE)) == sorted(folders)
    follow("Examples")
    assert sluice.read("sales/out/revenue.csv") == sluice.read("sales/expected/revenue.csv")


def test_supplier(follow, dwh):
    for _ in range(2):
        assert "Hex bolt M6" in follow("supplier")
        assert dwh.sql(
            "select sku, name, price, stock, valid_from::timestamp = '2026-04-01' from supplier.prices order by 1"
        ) == [
            ("00101", "Hex bolt M6", "0.13", "900", "t"),
            ("00102", "Washer; zinc", "0.04", "NULL", "f"),
            ("00105", "Clamp", "7.90", "12", "f"),
            ("00107", "Lathe Ø 200", "2100.00", "1", "t"),
        ]
        assert dwh.sql(
            'select right(file, 6), line, step, "column", left(raw, 6) from supplier.rejects order by 1, 2'
        ) == [
            ("03.csv", "6", "read", "Unit Price", "00103;"),
            ("03.csv", "7", "not_null", "sku", ";Unlab"),
            ("03.csv", "8", "read", "Valid From", "00104;"),
            ("03.csv", "10", "check", "stock", "00108;"),
            ("04.csv", "3", "read", "NULL", "00106;"),
        ]


def test_sync(sluice, follow, shop, dwh):
    def compare(**tables):
        for name, columns in tables.items():
            rows = shop.sql(f"select {columns} from {name} order by id")
            assert rows and dwh.sql(f"select {columns} from shop.{name} order by id") == rows

    def sync():
        return json.loads(sluice.shell("sluice run sync/sync.yaml --json"))["targets"]

    assert "2026-03-01 11:15:00" in follow("sync")
    compare(customers="id, name", orders="id, customer_id, product_id, status", products="*")
    assert sync() == {"customers": 0, "orders": 0, "products": 3}
    shop.sql(
        "alter table customers add column city text;"
        "update customers set city = 'Oslo', updated_at = '2026-03-02' where id = 1;"
        "update orders set status = 'shipped', updated_at = '2026-03-02' where id = 10;"
        "insert into orders values (12, 2, 100, 'committed late', '2026-03-01 10:45:00');"
        "delete from products where id = 102"
    )
    assert sync() == {"customers": 1, "orders": 2, "products": 2}
    compare(customers="id, name, city", orders="id, customer_id, product_id, status", products="*")


def test_lake(sluice, follow, bucket):
    assert re.findall(r"(2026-\S+) +(\d+)", follow("lake")) == [("2026-03-01", "3"), ("2026-03-02", "1")]
    for path in (sluice.folder / "lake/raw").glob("*/events.json"):
        bucket.write(f"raw/{path.parent.name}/events.json.gz", path.read_text())
    for _ in range(2):
        sluice.shell(f"sluice run lake/lake.yaml -p raw={bucket.url}/raw -p out={bucket.url}")
        events = pq.read_table(f"{bucket.name}/clean", filesystem=bucket.store).sort_by("id").to_pylist()
        assert [" ".join(map(str, event.values())) for event in events] == [
            "e1 2026-03-01 09:00:00+00:00 view 1 DE None 2026-03-01",
            "e2 2026-03-01 23:59:00+00:00 buy 2 NO 19.90 2026-03-01",
            "e3 2026-03-01 23:30:00+00:00 view None None None 2026-03-01",
            "e4 2026-03-02 10:00:00+00:00 buy 1 DE 5.00 2026-03-02",
        ]
        rejects = map(json.loads, bucket.read("rejects.jsonl").splitlines())
        assert [(row["file"], row["line"]) for row in rejects] == [
            (f"{bucket.url}/raw/2026-03-02/events.json.gz", line) for line in (4, 5)
        ]


def test_orders(sluice, follow, dwh, mongo):
    sluice.env["CRM_URL"] = mongo.url + uuid.uuid4().hex
    follow("orders")
    expected = [
        ("1", "Customer 1", "DE", "Tea & tin", "11.00"),
        ("2", "Customer 2", "NO", "Cup", "3.00"),
        ("3", "Customer 1", "DE", "Cup", "12.00"),
        ("4", "NULL", "NULL", "Tea & tin", "5.50"),
    ]
    assert dwh.sql("select * from sales.order_lines order by id") == expected
    lines = pq.read_table(sluice.folder / "orders/out/order_lines.parquet").sort_by("id").to_pylist()
    assert [tuple("NULL" if cell is None else str(cell) for cell in line.values()) for line in lines] == expected
    assert "0999" in json.loads(sluice.read("orders/out/rejects.jsonl"))["raw"]


def test_history(sluice, follow, dwh):
    follow("history")
    sluice.shell("sluice run history/history.yaml -p day=2026-03-03")
    days = ", ".join(f"to_char({name} at time zone 'UTC', 'MM-DD HH24')" for name in ("valid_from", "valid_to"))
    assert dwh.sql(f"select id, city, {days} from crm.customer_history order by id, valid_from") == [
        ("1", "Oslo", "03-01 00", "03-02 00"),
        ("1", "Rome", "03-02 00", "NULL"),
        ("2", "Bonn", "03-01 00", "03-02 00"),
        ("2", "Bonn", "03-03 00", "NULL"),
        ("3", "NULL", "03-02 00", "03-03 00"),
        ("3", "Lima", "03-03 00", "NULL"),
    ]
