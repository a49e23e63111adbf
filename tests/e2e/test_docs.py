"""The manual's workflows and commands run as they are written, page by page, on made-up inputs and local servers."""

import gzip
import json
import re
import shutil
import textwrap
import uuid
from datetime import UTC, datetime

import duckdb
import pytest
import yaml
from harness import ROOT

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
ALL_PAGES = [ROOT / "README.md", ROOT / "workflows/README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNS_ON_A_CLUSTER = {"cluster.md", "operations.md", "views.md"}
# The starts of YAML blocks that are for other programs.
FOREIGN_YAML = ("# yaml-language-server", "externalRules")
# Servers and Spark have tests of their own; here only their options are checked.
NOT_RUN = re.compile(r"sluice (master|worker) |--engine spark")
# The manual's hosts, none of which may be left in what runs.
FOREIGN_HOST = re.compile(r"\betl1\b|\bdb1\b|s3://warehouse|/srv/")

SALES = "customer_id,unit_price,quantity\n1,2.50,4\n2,1.00,3\n"
CUSTOMERS = "customer_id,country\n1,DE\n2,NO\n"
# What a block of steps starts from.
ROWS = (
    "status,shipped_us,unit_price,quantity,discount,amount,account,booked_at\n"
    " Shipped,03/04/2024,2.50,4,0.1,5,1,2024-03-01\n"
)
FILES = {
    "rows.csv": ROWS,
    "sales.csv": SALES,
    "sales_1.csv": SALES,
    "customers.csv": CUSTOMERS,
    "data/sales_1.csv": SALES,
    "data/customers.csv": CUSTOMERS,
    "sales.yaml": {"datasets": {"sales": {"read": "sales.csv", "write": "out/sales.csv"}}},
    "orders.yaml": {"datasets": {"orders": {"read": "sales.csv", "write": "out/orders.csv"}}},
    "exports/stock_1.csv": "price,day\n1.50,03/04/2025\nNA,-\n",
    "exports/2026/sales_1.csv.gz": gzip.compress(b"year,country,net\n2026,DE,5\n"),
    "orders.json": '{"data": {"items": [{"placed_at": "2026-03-01 10:00:00"}]}}',
    "catalog.xml": "<catalog><item><name>Tea</name></item></catalog>",
    "rates.html": "<table><tr><td>menu</table><table><tr><th>code<th>rate<tr><td>NOK<td>11.5</table>",
}
# Where a page's examples need other columns under the same name.
FILES_OF_PAGE = {"sql.md": {"sales_1.csv": "country,price\nDE,2.50\nNO,1.00\n"}}
PARAMETERS_OF_PAGE = {"sql.md": ["-p", "country=DE"]}
ORDERS = (
    "create table orders (id int primary key, status text, country text, card_number text, updated_at datetime);"
    "insert into orders values (1, 'open', 'FR', '0', '2026-03-01'), (2, 'open', 'DE', '0', '2026-03-02')"
)


def blocks(page):
    """The language and text of each fenced block."""
    pieces = re.findall(r"^```(\w*)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in pieces if not text.startswith(FOREIGN_YAML)]


def commands(text):
    lines = re.findall(r"^(?:\$ )?(?:build/)?(sluice .*?)(?: && .*| +# .*)?$", text, re.MULTILINE)
    return [line for line in lines if not NOT_RUN.search(line)]


def has_examples(page):
    return any(language in ("yaml", "sql") or commands(text) for language, text in blocks(page))


class Reader:
    """Follows one page from the top, with a local server in place of each host that it names."""

    def __init__(self, request, name):
        self.page, self.parameters = PAGES[name], PARAMETERS_OF_PAGE.get(name, [])
        self.sluice = request.getfixturevalue("sluice")
        self.places = {"/srv/": f"{self.sluice.folder}/srv/"}
        for path, content in (FILES | FILES_OF_PAGE.get(name, {})).items():
            self.sluice.write(path, content)
        (self.sluice.folder / "data/sales").mkdir()
        duckdb.sql(f"copy (select date '2024-02-01' as sold_on) to '{self.sluice.folder}/data/sales/1.parquet'")
        shutil.copytree(ROOT / "workflows", self.sluice.folder / "workflows", ignore=shutil.ignore_patterns("out"))
        self.connect(request, "".join(text for _, text in blocks(self.page)))
        if name in RUNS_ON_A_CLUSTER or "--master" in "".join(commands(self.page)):
            self.start_cluster(request.getfixturevalue("cluster"), by_default=name in RUNS_ON_A_CLUSTER)

    def connect(self, request, code):
        if re.search("postgresql://|DWH_URL", code):
            self.places["postgresql://etl@db1/dwh"] = request.getfixturevalue("dwh").url
        if "connection: shop" in code:
            shop = request.getfixturevalue("shop")
            shop.sql(ORDERS)
            self.sluice.write("shop.url", shop.url + "\n")
        if "s3://" in code:
            self.places["s3://warehouse"] = request.getfixturevalue("bucket").url
        if "mongodb://" in code:
            mongo, suffix = request.getfixturevalue("mongo"), uuid.uuid4().hex
            day = datetime(2025, 3, 2, tzinfo=UTC)
            parcels = [
                {"date": day.replace(day=1 + n), "name": f"n{n % 3}", "receiver": {"country": "NO"}} for n in range(20)
            ]
            mongo.client[mongo.db.name + suffix].parcels.insert_many(parcels)
            for url in ("mongodb://etl:${env:PASSWORD}@db1/post", "mongodb://db1/post"):
                self.places[url] = mongo.url + suffix

    def start_cluster(self, cluster, by_default):
        cluster.start_master("--http", "127.0.0.1:0")
        cluster.start_worker("a")
        shutil.copy(cluster.state / "admin.key", self.sluice.folder)
        self.places["etl1:7450"] = cluster.address
        if by_default:
            self.sluice.env |= {"SLUICE_MASTER": cluster.address, "SLUICE_KEY": "admin.key"}

    def local(self, text):
        for place, stand_in in self.places.items():
            text = text.replace(place, stand_in)
        assert not FOREIGN_HOST.search(text.replace(str(self.sluice.folder) + "/srv/", "")), text
        return text

    def follow(self):
        for language, text in blocks(self.page):
            if language == "sql":
                self.run("report.sql", text)
            elif language == "yaml":
                self.follow_yaml(text)
            else:
                for line in commands(text):
                    self.sluice.shell(self.local(line))

    def follow_yaml(self, text):
        if named := re.match(r"# (\w+\.yaml)\n", text):
            self.sluice.write(named[1], text)
        elif text.startswith("- "):
            self.run(
                "steps.yaml",
                f"datasets:\n  rows:\n    read: rows.csv\n    write: out.csv\n    steps:\n{indented(text)}",
            )
        elif text.startswith("read:"):
            self.run("read.yaml", f"datasets:\n  rows:\n{indented(text)}    write: out.csv\n")
        elif "write:" in text:
            self.run("daily.yaml", text)
        else:
            for dataset in yaml.safe_load(text)["datasets"]:
                path = self.sluice.write("datasets.yaml", self.local(text))
                assert self.sluice.shell(f"sluice preview {path} {dataset} --json")

    def run(self, name, text):
        done = self.sluice.command("run", self.sluice.write(name, self.local(text)), "--json", *self.parameters)
        assert done.returncode == 0, f"{text}\n{done.stderr}"
        summary = json.loads(done.stdout)
        assert summary["rejected"] == 0 and min(summary["targets"].values()) > 0, f"{text}\n{summary}"


def indented(text):
    return textwrap.indent(text, "    ")


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if has_examples(page)])
def test_the_examples_of_a_page_run(request, name):
    Reader(request, name).follow()


def test_the_message_that_the_manual_shows_is_the_real_one(sluice):
    (_, workflow), (_, message), *_ = blocks(PAGES["workflows.md"])
    for path in ("data/sales_1.csv", "data/customers.csv"):
        sluice.write(path, FILES[path])
    sluice.write("job.yaml", workflow.replace("net: unit_price", "net: unit_prise"))
    assert sluice.command("check", "job.yaml").stderr == message


def test_every_command_and_option_that_the_manual_names_exists(sluice):
    def helps(*path):
        text = sluice.command(*path, "--help").stdout
        yield path, text
        for child in re.findall(
            r"^  ([a-z-]+) ", text.partition("SUBCOMMANDS:")[2].partition("Examples:")[0], re.MULTILINE
        ):
            yield from helps(*path, child)

    def options(text):
        return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))

    known = {path: options(text.partition("Examples:")[0]) for path, text in helps()}
    of_benchmarks = options("".join(path.read_text() for path in (ROOT / "bench").glob("*.py")))
    for page in ALL_PAGES:
        text = page.read_text()
        code = [line for _, block in blocks(text) for line in block.splitlines()]
        code += re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
        for piece in code:
            if piece.startswith("--"):
                assert options(piece) <= of_benchmarks.union(*known.values()), f"{page.name}: {piece}"
            for line in re.findall(r"""(?:^|[ ("]|bin/|build/)sluice ([a-z][^&)#]*)""", piece):
                if piece.startswith(("helm ", "docker ")):
                    continue
                words = tuple(line.split())
                path = words[:2] if words[:2] in known else words[:1]
                assert path in known and options(line) <= known[path], f"{page.name}: {piece}"


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
