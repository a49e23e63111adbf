"""Every example in workflows/ that needs no server gives the files in its expected/ folder."""

import csv
import re
from decimal import Decimal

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
