"""Expressions mean what they mean in DuckDB, fail row by row, and are refused clearly when wrong."""

import json
import os
import random
import re
from pathlib import Path

import pytest
from e2e.expression_oracle import differences, make_table, words_of
from e2e.random_expressions import random_expression, split_examples

LINES = Path(__file__).with_name("expression_examples.txt").read_text().splitlines()
EXAMPLES = split_examples("\n".join(line for line in LINES if not line.startswith("#")))
SEEDS = int(os.environ.get("SLUICE_EXPRESSION_SEEDS", "3"))


def test_examples_agree_with_duckdb(sluice):
    lines = differences(sluice, make_table(0), {sql.split(" => ")[0]: sql.split(" => ")[-1] for sql in EXAMPLES})
    assert not lines, "\n".join(lines)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_expressions_agree_with_duckdb(sluice, seed):
    rng = random.Random(seed)
    lines = differences(sluice, make_table(seed), {sql: sql for sql in [random_expression(rng) for _ in range(200)]})
    assert not lines, "\n".join(lines)


def test_every_function_has_an_example_and_is_documented(sluice):
    listed = set(re.findall(r"^(?!aggregates).*?  +(\w+)\(", sluice.command("functions").stdout, re.MULTILINE))
    spelled_as_syntax = {"is_distinct_from", "is_not_distinct_from", "is_null", "is_not_null", "is_true", "is_false"}
    spelled_as_syntax |= {"case_of", "negate", "bit_not", "at_time_zone"}
    assert len(listed) > 200
    assert listed - spelled_as_syntax - set(words_of(" ".join(EXAMPLES))) == set()
    page = (Path(__file__).parents[2] / "docs" / "expressions.md").read_text()
    assert listed - spelled_as_syntax - set(words_of(page)) == set()


def derived(sluice, content, sql):
    """The values of the good rows, and the reasons of the bad ones by line."""
    sluice.write("in.csv", content)
    result = {"read": "in.csv", "steps": [{"derive": {"y": sql}}, {"select": ["y"]}], "write": "out.jsonl"}
    sluice.run({"datasets": {"result": result}, "rejects": {"write": "rejects.jsonl", "max": "100%"}})
    rejects = [json.loads(line) for line in sluice.read("rejects.jsonl").splitlines()]
    values = [json.loads(line).get("y") for line in sluice.read("out.jsonl").splitlines()]
    return values, {reject["line"]: reject["reason"] for reject in rejects}


@pytest.mark.parametrize(
    ("sql", "values", "reason"),
    [
        ("6 / a", [3], "division by zero"),
        ("6 // a", [3], "division by zero"),
        ("6.5 % a", [0.5], "division by zero"),
        ("coalesce(6 // a, 1)", [3], "division by zero"),
        ("(6 // a) is null", [False], "division by zero"),
        ("cast(s as int)", [3], "'2.75' is not an int"),
        ("9223372036854775806 + (2 - a)", [9223372036854775806], "does not fit bigint"),
        ("1e308 * (2 - a)", [0], "does not fit double"),
        ("cast(102 - a * 2 as decimal(2,0))", [98], "102 does not fit decimal(2,0)"),
        ("list_transform([4], x -> x // a)", [[2]], "division by zero"),
        ("case when a = 0 then error('no ' || s) else 1 end", [1], "no 2.75"),
        ("case when a = 0 then 1 // 0 else 1 end", [1], "division by zero"),
        ("regexp_matches('x', if(a = 0, '(', 'x'))", [True], "not a regular expression"),
    ],
)
def test_only_the_row_that_cannot_be_computed_is_bad(sluice, sql, values, reason):
    good, bad = derived(sluice, "a,s\n2,003\n0,2.75\n", sql)
    assert good == values
    assert list(bad) == [3]
    assert reason in bad[3]


@pytest.mark.parametrize(
    ("sql", "values"),
    [
        ("case when a <> 0 then 6 // a end", [3, None]),
        ("a <> 0 and 6 // a > 1", [True, False]),
        ("a = 0 or 6 // a > 5", [False, True]),
        ("coalesce(a, 1 // 0)", [2, 0]),
        ("case when a > 5 then cast('x' as int) else 1 end", [1, 1]),
        ("try(6 // a)", [3, None]),
    ],
)
def test_an_operand_that_is_skipped_cannot_fail(sluice, sql, values):
    assert derived(sluice, "a\n2\n0\n", sql) == (values, {})


def test_remembered_results_hold_as_values_repeat_drift_and_stop_repeating(sluice):
    rng = random.Random(1)
    numbers = [rng.randrange(50) for _ in range(5000)] + [row // 4 for row in range(120_000)] + list(range(30_000))
    texts = [f"order number {number}" if number % 1000 != 7 else "order number x" for number in numbers]
    good, bad = derived(sluice, "s\n" + "\n".join(texts) + "\n", "cast(split_part(upper(s), 'R ', 3) as int)")
    assert good == [number for number in numbers if number % 1000 != 7]
    assert sorted(bad) == [row + 2 for row, number in enumerate(numbers) if number % 1000 == 7]


def test_now_is_one_moment_for_the_whole_job(sluice):
    good, _ = derived(sluice, "a\n" + "1\n" * 5000, "epoch_us(now()) + (current_date - now()::date)")
    assert len(set(good)) == 1
    assert good[0] > 1.7e15


@pytest.mark.parametrize(
    ("sql", "column", "message"),
    [
        ("1 + amuont", 5, "unknown column 'amuont'; did you mean 'amount'?"),
        ("lowr(s)", 1, "did you mean 'lower'?"),
        ("lower(amount)", 1, "lower cannot take (bigint); it is lower(text)"),
        ("s + s", 3, "use || to join texts"),
        ("s > amount", 3, "cannot compare text and bigint"),
        ("amount = 'x'", 8, "'x' is not a bigint"),
        ("date '2023-02-29'", 1, "'2023-02-29' is not a date"),
        ("amount +", 9, "expected a value, but found the end"),
        ("s = 'open", 5, "no closing '"),
        ("unit price", 1, '"unit price"'),
        ("order + 1", 1, 'write "order"'),
        ("s = ‘a’", 5, "straight quotes"),
        ("cast(s as integr)", 11, "unknown type 'integr'"),
        ("s.os", 1, "has no field 'os'"),
        ("sum(amount)", 1, "aggregate function"),
        ("regexp_matches(s, '(')", 1, "not a regular expression"),
        ("date_trunc('moth', now())", 1, "did you mean 'month'?"),
        ("now() at time zone 'localtime'", 7, "unknown time zone"),
        ("random() between 0.1 and 0.2", 10, "more than once"),
        pytest.param("(" * 600 + "1" + ")" * 600, 501, "nests more than 500 deep", id="deep"),
        pytest.param("nullif(" * 40 + "amount" + ", 0)" * 40, None, "too large", id="doubling"),
    ],
)
def test_a_mistake_is_shown_at_its_place(sluice, sql, column, message):
    sluice.write("in.csv", "amount,s\n1,a\n")
    start = "      - filter: "
    workflow = f"datasets:\n  result:\n    read: in.csv\n    steps:\n{start}{sql}\n    write: out.csv\n"
    shown = sluice.fail(workflow, status=2)
    assert message in shown
    assert (f"job.yaml:5:{len(start) + column}:" if column else "job.yaml:5:") in shown


def test_long_lists_and_chains_are_within_the_limits(sluice):
    listed = ", ".join(str(number) for number in range(0, 60_000, 3))
    chain = " or ".join(f"a = {number}" for number in range(0, 3000, 2))
    total = " + ".join(["a * 1.5"] * 400)
    good, _ = derived(sluice, "a\n6\n3\n2\n", f"case when a in ({listed}) and ({chain}) then {total} end")
    assert good == [3600, None, None]


def test_time_zones_do_not_come_from_the_machine(sluice):
    sluice.env |= {"TZDIR": str(sluice.folder), "TZ": "Asia/Tokyo"}
    done = sluice.command("query", "select timestamptz '2025-07-01 12:00:00+00' at time zone 'Europe/Paris' as t")
    assert "2025-07-01 14:00:00" in done.stdout, done.stderr


def test_the_listed_aggregates_can_be_called_as_shown(sluice):
    examples = {"any": "i", "number": "i", "bool": "i > 0", "text": "i::text", "fraction": "0.5", "separator": "'-'"}
    usages = re.findall(r"^aggregates +(\w+)\((.*?)\)", sluice.command("functions", "aggregates").stdout, re.MULTILINE)
    calls = [f'{name}({", ".join(examples[kind] for kind in kinds.split(", "))}) as "{name}"' for name, kinds in usages]
    done = sluice.command("query", f"select {', '.join(calls)} from range(5) t(i)", "--json")
    row = json.loads(done.stdout)
    assert (len(row), row["median"], row["string_agg"]) == (len(usages), 2, "0-1-2-3-4")
