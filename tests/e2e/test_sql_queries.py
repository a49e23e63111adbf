"""Queries give DuckDB's rows, and wrong ones a message that points at the cause."""

import json
import os
from pathlib import Path

import pytest
from random_queries import QueryMaker
from sql_oracle import VIEWS, differences, write_tables

SECTIONS = [part.splitlines() for part in (Path(__file__).parent / "sql_examples.txt").read_text().split("# ")[1:]]


@pytest.mark.parametrize(
    "options", [[], ["--optimizer", "off", "--workers", "3", "--split-bytes", "1000"]], ids=["plain", "cut"]
)
@pytest.mark.parametrize("section", SECTIONS, ids=lambda lines: lines[0])
def test_examples(sluice, section, options):
    write_tables(sluice.folder)
    assert differences(sluice, section[1:], *options) == {}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SLUICE_SEEDS", "4"))))
def test_random_queries(sluice, seed):
    write_tables(sluice.folder, seed)
    maker = QueryMaker(seed)
    assert differences(sluice, [maker.query() for _ in range(25)]) == {}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SLUICE_SEEDS", "2"))))
def test_random_queries_that_share_a_cache(sluice, seed):
    """Keeping by recency fills all that it can, so any two queries that were taken for the same would show."""
    write_tables(sluice.folder, seed)
    maker = QueryMaker(seed)
    queries = [maker.query() for _ in range(25)]
    for first in (0, 0, 0, 0, 5, 10):
        assert differences(sluice, queries[first : first + 15], "--cache", "lru") == {}
    assert sum(entry["hits"] for entry in json.loads(sluice.command("cache", "--json").stdout)) > 15


# A ^ stands before the place of each mistake.
MISTAKES = {
    "select ^idd from t": "did you mean 'id'",
    "select ^id from t, u": "could be more than one column",
    "select id from ^tt": "unknown table 'tt'",
    "select ^b from t group by a": "add it to GROUP BY",
    "select a from t where ^sum(b) > 1": "HAVING",
    "select a from t where ^rank() over () > 1": "QUALIFY",
    "select a from t order by ^2": "from 1 to 1",
    "select a from t union ^select a, b from u": "this side has 2 columns",
    "select day from t ^union select a from u": "date on one side",
    "select ^(select a, b from u)": "gives 2 columns",
    "select * exclude (^c) from t": "no column 'c'",
    "select 1 from t join u using (^day)": "right side of the join has no column",
    "select 1 from t, ^t": "two tables are called",
    "select grouping(^b) from t group by a": "no key",
    "select a from t limit ^-1": "negative",
    "select ^sum(a) over w from t": "no window 'w'",
    "select (select ^max(t.a) from u) from t": "nothing but outer columns",
    "select unnest(tags), ^unnest([1]) from t": "twice",
    "from ^glob('*')": "the table function 'glob' is not supported",
    "from read_parquet('t.parquet', ^file_row_number = true)": "file_row_number",
}
SYNTAX_MISTAKES = {
    "with ^recursive x as (select 1) from x": "WITH RECURSIVE is not supported",
    "from t ^asof join u on t.a >= u.a": "ASOF JOIN is not supported",
    "from t ^pivot (sum(a) for s in ('red'))": "PIVOT is not supported",
    "from t ^using sample 5": "USING SAMPLE is not supported",
    "select ^columns('a') from t": "COLUMNS(...) is not supported",
    "from t join u ^where true": "expected 'on' or 'using'",
    "values (1), ^(1, 2)": "this row has 2 values",
    "from " + "(from " * 31 + "(^from t" + ")" * 32: "nests more than 64 deep",
}


@pytest.mark.parametrize("mistakes", [MISTAKES, SYNTAX_MISTAKES], ids=["meaning", "syntax"])
def test_mistakes(sluice, mistakes):
    write_tables(sluice.folder)
    lines = [f"copy ({query}) to '{number}.csv';" for number, query in enumerate(mistakes)]
    done = sluice.command("check", sluice.write("job.sql", "\n".join(lines).replace("^", "") + VIEWS))
    assert done.returncode == 2
    messages = {line.split(":")[1]: line for line in done.stderr.splitlines() if "job.sql:" in line}
    for number, (line, words) in enumerate(zip(lines, mistakes.values(), strict=True), 1):
        assert f":{number}:{line.index('^') + 1}: " in messages[str(number)]
        assert words in messages[str(number)]


@pytest.mark.parametrize("subquery", ["select b from u", "select b from u where u.a = t.a"])
def test_a_scalar_subquery_with_two_rows_fails(sluice, subquery):
    write_tables(sluice.folder)
    done = sluice.command("query", f"{VIEWS} select ({subquery}) from t")
    assert done.returncode == 1
    assert "more than one row" in done.stderr


def test_conditions_become_keys_and_early_filters(sluice):
    write_tables(sluice.folder)
    query = """select t.id from v, u left join nothing n on n.id = u.id, t
               where (t.a = u.a and t.b = 1 or t.a = u.a and t.b = 2) and v.b = u.b and n.s = 'red'"""
    done = sluice.command(
        "explain", sluice.write("job.sql", f"{VIEWS} copy ({query}) to 'x.csv'"), "--optimizer", "off"
    )
    joins = {line.partition(" with ")[2] for line in done.stdout.splitlines() if "inner with" in line}
    assert {join.split(" on ")[1].split()[0].rstrip(",") for join in joins} == {"a", "b", "id"}
    assert "left with" not in done.stdout


def test_the_query_command(sluice):
    sluice.write("in.csv", "n,word\n1,a\n2,it's\n")
    done = sluice.command("query", "from $file where word = $word", "-p", "file=in.csv", "-p", "word=it's", "--json")
    assert json.loads(done.stdout) == {"n": 2, "word": "it's"}
    assert sluice.command("query", "select sum(n) as total from 'in.csv'").stdout.split()[::3] == ["total", "3"]
    long = sluice.command("query", "from range(5000)")
    assert long.stdout.split()[-1] == "999"
    assert "stopped at 1000 rows" in long.stderr
    assert len(sluice.command("query", "from range(5000)", "--json").stdout.splitlines()) == 5000
    assert sluice.command("query", "copy (select 1) to 'x.csv'").returncode == 2
