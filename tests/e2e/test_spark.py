"""Real Spark must give what our own engine gives. Starting it is slow, so each workflow here has many targets."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from generate import generate
from harness import PROGRAM, ROOT

needs_spark = pytest.mark.skipif("SLUICE_SPARK" not in os.environ, reason="scripts/test installs Spark")
ON_SPARK = ["--engine", "spark", "--memory", "1GB"]

PEOPLE = """id,name,team,score,paid,born,seen,us,tags,it's; a `name`
1,"  Ann\u00a0",a,1.25,10.50,1990-02-28,2024-03-10 02:30:00,2/3/2024,x|y,1
2,"",b,-2.5,-0.05,1500-01-01,2024-12-31 23:59:59.25,12/31/1999,z,2
3,,a,,,,,,,3
4,"O'Neil; -- ""${x}"" \\n",,0.285,2.50,2000-02-29,1969-12-31 23:59:59,01/01/2000,|,4
5,"İΣ straße 😀
b",b,-0.3,2.50,2021-01-03,2021-01-03 00:00:00,7/4/1776,x,5
6,Ann,a,1e10,99999.99,2021-01-03,2021-01-31 12:00:00,7/4/1776,a.b|x,6
"""

READ_PEOPLE = {"path": "people.csv", "columns": {"us": "text"}}

EXPRESSIONS = r"""
id + 1; id * paid; paid - 0.125; paid % 2; -id // 2; -id % 4; paid / id; score * 2 - 1; -paid; abs(score)
round(paid, 1); round(paid); round(score, 2); round(score); floor(paid); ceil(paid)
paid::int; paid::decimal(9,1); paid::text; paid::double; id::text::int; paid::text::decimal(9,2); (id > 2)::int
born::text; seen::text; seen::date; born::timestamp; seen::timestamptz; born::text::date; seen::text::timestamp
(paid / 1)::int; (score / 1)::decimal(18,2); (id > 2)::text::bool; paid::text::double; null; true; date '2024-02-29'
id in (1, 3); team not in ('a', null); team is distinct from 'a'; id between 2 and 4 or team = 'a'; name < 'a'
case when id = 1 then 'one' when id = 2 then team end; coalesce(team, name, '?'); nullif(id, 2)
id <> 3 and 6 / (id - 3) > 1; greatest(paid, id); least(team, name); [{a: 1, b: ['x', null]}]; encode('é')
name || team; concat(name, team, id); concat_ws('-', team, name); length(name); strlen(name); lower(name); upper(name)
trim(name); ltrim(name); rtrim(name); trim(name, 'An'); substring(name, 2, 3); substring(name, 3); left(name, 2)
right(name, 3); contains(name, 'nn'); starts_with(name, 'A'); ends_with(name, ''); strpos(name, 'b')
replace(name, 'n', '$1'); split_part(tags, '|', 2); string_split(tags, '.'); string_split(tags, '|')[2]
name like '%\n'; name like '%_b'; name ilike 'ANN'; md5(name); sha256(name); name || '''" \ -- /* $${x} `é'
year(born); quarter(born); month(seen); day(born); dayofweek(born); isodow(born); dayofyear(born); week(born)
last_day(born); hour(seen); minute(seen); born + 30; born - date '2000-01-01'; seen + interval '1 month 2 hours'
born - interval 1 year; date_trunc('week', seen); date_trunc('month', born); strptime(us, '%m/%d/%Y')
strftime(born, '%Y%m%d'); strftime(seen, '%a %d %B %YT%H:%M:%S'); strptime(strftime(born, '%Y%m%d'), '%Y%m%d')
"""

WINDOWS = """
row_number() over (order by team); rank() over (order by team desc); dense_rank() over (order by team)
percent_rank() over (order by team); cume_dist() over (order by team); ntile(4) over (order by team)
lag(name) over (order by team); lead(id, 2, 0) over (order by team); sum(paid) over (order by team)
avg(id) over (order by team rows between 1 preceding and 1 following); first_value(name) over (order by team)
count(*) filter (where id > 1) over (order by team); last_value(id) over (order by team rows 1 preceding)
"""

AGGREGATES = """
count(*); count(distinct paid); sum(id); sum(paid); avg(paid); avg(id); min(name); max(seen); count_if(paid > 3)
sum(id / 2); bool_and(id > 1); bool_or(id > 5)
sum(paid) filter (where id > 4); string_agg(name, '; ' order by paid desc)
"""


def named(expressions):
    """Each under its own text, so that a difference names it."""
    texts = [text for line in expressions.replace("'; '", "';'").strip().splitlines() for text in line.split("; ")]
    return {f"{number} {text.replace('$', '')}": f"({text})" for number, text in enumerate(texts)}


def join(how):
    return {"join": {"with": "teams", "on": ["team"], "how": how}}


BY_ID = {"sort": ["id"]}
CASES = {
    "copy": [{"derive": {"x; 'y' `z`": "name || '; DROP VIEW x; --'"}}],
    "expressions": [{"derive": named(EXPRESSIONS)}],
    "windows": [{"derive": named(WINDOWS)}],
    "aggregates": [{"aggregate": {"by": ["team"], "values": named(AGGREGATES)}}, {"sort": ["team"]}],
    "of_nothing": [{"filter": "id < 0"}, {"aggregate": {"values": named(AGGREGATES)}}],
    "nothing": [{"filter": "id < 0"}],
    "first": [{"dedupe": {"key": ["team"], "order_by": ["paid desc"]}}, {"sort": ["paid"]}, {"limit": 2}],
    "joined": [join("full"), {"sort": ["team nulls first"]}],
    "absent": [join("anti"), BY_ID],
    "checked": [
        {"not_null": ["id"]},
        {"lookup": {"with": "teams", "on": ["team"]}},
        {"foreign_key": {"with": "teams", "on": ["team"], "on_fail": "drop"}},
        {"unique": {"columns": ["paid"], "on_fail": "drop"}},
    ],
    "united": [{"select": ["team"]}, {"union": "team_names"}, {"surrogate_key": {"as": "key", "key": ["team"]}}],
    "common": [{"select": ["team"]}, {"intersect": "team_names"}, {"sort": ["team"]}],
    "unnested": [{"derive": {"tags": "string_split(tags, '|')"}}, {"unnest": "tags"}],
}

QUERIES = [
    "select team, count(*) as n, grouping(team) as g from people group by rollup (team) order by all",
    "select id, id as again, rank() over () as r from people"
    " where paid >= (select avg(paid) / 1e4 from people) order by 1",
    "select id, team in (select team from teams) as known, (select floor from teams t where t.team = p.team) as f"
    " from people p where exists (select 1 from people o where o.team = p.team and o.id <> p.id) order by id",
    "select id, n from people left join (values (2), (4)) v(n) on id < n order by id, n limit 4 offset 1",
    "select count(*) as n from teams",
]


@pytest.fixture
def spark(sluice):
    prefix = Path(os.environ["SLUICE_SPARK"]).resolve()
    sluice.env |= {
        "PATH": f"{prefix}/bin:{os.defpath}",
        "JAVA_HOME": f"{prefix}/lib/jvm",
        "TZ": "America/New_York",
        # These jobs end before Java's slower compiler pays.
        "SPARK_SUBMIT_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    return sluice


def people(sluice, steps):
    sluice.write("people.csv", PEOPLE)
    return {"datasets": {"people": {"read": READ_PEOPLE, "steps": steps, "write": "out/people.csv"}}}


def benchmark_datasets(folder):
    """Of all eight jobs, under names that keep them apart."""
    generate(folder / "data", 0.0002, 1)
    datasets = {}
    for path in sorted((ROOT / "bench" / "jobs").glob("*.yaml")):
        text = path.read_text().replace("${data}", "data").replace("${out}", f"${{out}}/{path.stem}")
        text = text.replace("from: ", f"from: {path.stem}_").replace("with: ", f"with: {path.stem}_")
        own = yaml.load(text, yaml.BaseLoader)["datasets"]
        datasets |= {f"{path.stem}_{name}": dataset for name, dataset in own.items()}
    return datasets


def case_datasets(sluice):
    sluice.write("people.csv", PEOPLE)
    sluice.write("late.csv", "n;x\n" + "1;1,5\n" * 100_000 + "n/a;2,5\n")
    teams = sluice.folder / "t's {é}"
    teams.mkdir()
    pq.write_table(pa.table({"team": ["c", None], "floor": [3, 4]}), teams / "1.parquet")
    pq.write_table(pa.table({"floor": [1], "team": ["a"]}), teams / "2.parquet")
    datasets = {
        "people": {"read": READ_PEOPLE},
        "teams": {"read": "t*/*.parquet"},
        "team_names": {"from": "teams", "steps": [{"select": ["team"]}]},
        "late": {"read": "late.csv", "steps": [{"distinct": "all"}, {"sort": ["n"]}], "write": "${out}/late.jsonl"},
    }
    for name, steps in CASES.items():
        datasets[name] = {"from": "people", "steps": steps, "write": f"${{out}}/{name}.jsonl"}
    for number, query in enumerate(QUERIES):
        datasets[f"query{number}"] = {"sql": query, "write": f"${{out}}/query{number}.jsonl"}
    return datasets


def contents(path):
    """The cases are JSON Lines and promise an order, which most of the benchmark's jobs do not."""
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        return table.schema, sorted(map(repr, table.to_pylist()))
    lines = path.read_text().splitlines()
    return [json.loads(line, parse_float=str) for line in lines] if path.suffix == ".jsonl" else sorted(lines)


@needs_spark
def test_the_benchmark_jobs_and_all_steps_give_the_same_rows(spark):
    own = spark.run({"params": {"out": "own"}, "datasets": benchmark_datasets(spark.folder) | case_datasets(spark)})
    done = spark.command("run", "job.yaml", "--json", "-p", "out=spark", *ON_SPARK, timeout=600)
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    files = [path.relative_to(spark.folder / "own") for path in (spark.folder / "own").rglob("*.*")]
    assert len(files) == len(own["targets"])
    for file in files:
        assert contents(spark.folder / "spark" / file) == contents(spark.folder / "own" / file), file
    for key in ["status", "targets", "rejected"]:
        assert summary[key] == own[key]
    # How often a source is read depends on the plan.
    assert summary["rows_read"] == pytest.approx(own["rows_read"], rel=0.001)
    assert not list((spark.folder / ".state" / "sluice" / "spark").iterdir())


@needs_spark
def test_a_failed_check_publishes_nothing(spark):
    spark.write("out/people.csv", "before")
    message = spark.fail(people(spark, [{"not_null": ["team"]}]), *ON_SPARK)
    assert "not_null failed: team is NULL" in message
    assert spark.read("out/people.csv") == "before"


@needs_spark
def test_a_compiled_script_runs_by_itself(spark):
    spark.write("a.csv", 'id,text\n3,""\n1,\n2,"x,""y""\nz\\"\n')
    spark.write("b.jsonl", '{"id": 1, "device": {"os": "ios"}}\n{"id": 2}\n')
    lookup = [{"lookup": {"with": "b", "on": ["id"]}}, {"derive": {"device": "device.os"}}]
    datasets = {"a": {"read": "a.csv", "steps": lookup, "write": "own.parquet"}, "b": {"read": "b.jsonl"}}
    spark.run({"datasets": datasets})
    script = spark.write("job.sql", spark.command("compile", "--to", "spark", "job.yaml").stdout)
    settings = ["ui.enabled=false", "sql.catalogImplementation=in-memory", "sql.shuffle.partitions=2"]
    words = ["spark-sql", "--master", "local", *(f"--conf=spark.{setting}" for setting in settings), "-f", script]
    subprocess.run(words, cwd=spark.folder, env=spark.env | {"SPARK_LOCAL_IP": "127.0.0.1"}, check=True, timeout=600)
    parts = sorted((spark.folder / "spark-results" / "a_1").glob("part-*"))
    rows = [row for part in parts for row in pq.read_table(part).to_pylist()]
    assert rows == pq.read_table(spark.folder / "own.parquet").to_pylist()


def test_an_interrupt_ends_spark_and_publishes_nothing(sluice):
    started = sluice.folder / "started"
    os.mkfifo(started)
    sluice.write("home/bin/spark-sql", f"#!/bin/sh\necho $$ >'{started}'\nexec sleep 100\n").chmod(0o755)
    words = [PROGRAM, "run", sluice.write("job.yaml", people(sluice, [])), "--json", *ON_SPARK]
    environment = sluice.env | {"SPARK_HOME": str(sluice.folder / "home")}
    with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE) as run:
        child = int(started.read_text())
        run.send_signal(signal.SIGINT)
        assert json.load(run.stdout)["status"] == "cancelled"
    assert run.returncode == 1
    assert not Path(f"/proc/{child}").exists()
    assert not (sluice.folder / "out").exists()


def test_only_a_shared_dataset_is_cached(sluice):
    generate(sluice.folder / "data", 0.0002, 1)
    for job, cached in {"fanout": 1, "star": 0}.items():
        done = sluice.command("compile", ROOT / "bench" / "jobs" / f"{job}.yaml", "-p", f"data={sluice.folder}/data")
        assert done.returncode == 0, done.stderr
        assert done.stdout.count("CACHE TABLE") == cached


def test_a_stored_view_is_compiled(sluice):
    view = {"read": str(sluice.write("a.csv", "id,x\n1,2\n")), "steps": [{"filter": "id > 41"}]}
    assert sluice.command("views", "add", sluice.write("large.yaml", view)).returncode == 0
    done = sluice.command("compile", sluice.write("job.yaml", {"datasets": {"a": {"view": "large", "write": "b.csv"}}}))
    assert "> 41L" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("step", "named_as"),
    [
        ({"derive": {"x": "levenshtein(name, team)"}}, "levenshtein"),
        ({"derive": {"x": "score::text"}}, "a cast from double to text"),
        ({"derive": {"x": "strptime(us, '%y-%j')"}}, "the date format '%y-%j'"),
        ({"aggregate": {"values": {"x": "median(id)"}}}, "the aggregate quantile_cont"),
        ({"derive": {"x": "sum(id) over (order by id range 1 preceding)"}}, "a RANGE frame with a distance"),
    ],
)
def test_what_would_differ_is_refused_by_name(sluice, step, named_as):
    message = sluice.fail(people(sluice, [step]), *ON_SPARK, status=2)
    assert "job.yaml:" in message
    assert f"Spark cannot do {named_as}" in message


def test_mistakes_in_the_command(sluice):
    workflow = people(sluice, [])
    assert "'rejects'" in sluice.fail(workflow | {"rejects": "bad.csv"}, *ON_SPARK, status=2)
    assert "SPARK_HOME" in sluice.fail(workflow, *ON_SPARK, status=2)
    assert "--spark-folder" in sluice.fail(workflow, *ON_SPARK, "--spark-master", "yarn", status=2)
    assert "--engine spark" in sluice.fail(workflow, "--spark-master", "local", status=2)
    refused = sluice.command("compile", "job.yaml")
    assert refused.returncode == 2
    assert "Spark cannot read" in refused.stderr
