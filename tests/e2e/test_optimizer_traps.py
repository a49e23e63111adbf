"""Rewrites that look legal and are not. Each workflow is written so that the wrong rewrite would be cheaper."""

import json

import pytest

# A filter that is costly and keeps every row, to tempt the search into moving it.
COSTLY = "md5(md5(cast({} as text))) is distinct from 'x'"


def join(how, other="b"):
    return {"join": {"with": other, "on": ["k"], "how": how}}


def total(**values):
    return {"aggregate": {"values": values}}


# name: the files a.csv and b.csv, the steps of a, the steps of b, and the rows of the result.
TRAPS = {
    "filter into the null side of a left join": (
        "k\n1\n2",
        "k,v\n1,5\n2,9",
        [join("left"), {"filter": "v > 6"}],
        [],
        ["2,9"],
    ),
    "coalesce below a left join": (
        "k\n1\n2\n2\n2",
        "k,v\n1,5",
        [join("left"), {"derive": {"v": "md5(coalesce(v, 0)::text)[1:2]", "c": "7"}}],
        [],
        ["1,e4,7", "2,cf,7", "2,cf,7", "2,cf,7"],
    ),
    "filter into one side of a full join": (
        "k\n1\n2",
        "j\n1\n2",
        [{"join": {"with": "b", "on": {"k": "j"}, "how": "full"}}, {"filter": "k = 1"}],
        [],
        ["1,1"],
    ),
    "p and not p taken for the whole input": (
        "x,y\n1,a\n9,b\n,c",
        None,
        [{"filter": "x > 5"}, {"union": "b"}],
        [{"filter": "not (x > 5)"}],
        ["1,a", "9,b"],
    ),
    "not in taken for an anti join": ("k\n1\n2", "k\n1", [{"filter": "k not in (1, null)"}], [], []),
    "filter on other columns before dedupe": (
        "k,s\n1,bad\n1,ok",
        "k\n1",
        [{"dedupe": {"key": ["k"]}}, {"filter": "s = 'ok'"}],
        [],
        [],
    ),
    "filter before limit": ("x\n3\n2\n1", "k\n1", [{"sort": ["x"]}, {"limit": 2}, {"filter": "x > 1"}], [], ["2"]),
    "two sorts exchanged before a limit": (
        "a,b\n1,2\n2,1",
        "k\n1",
        [{"sort": ["b"]}, {"sort": ["a"]}, {"limit": 1}],
        [],
        ["1,2"],
    ),
    "filter before surrogate keys": (
        "c\na\nb",
        "k\n1",
        [{"surrogate_key": {"as": "sk", "key": ["c"]}}, {"filter": "c = 'b'"}],
        [],
        ["b,2"],
    ),
    "surrogate keys distributed over a union": (
        "c\na",
        "c\nb",
        [{"union": "b"}, {"surrogate_key": {"as": "sk", "key": ["c"]}}],
        [],
        ["a,1", "b,2"],
    ),
    "guard moved after a division": (
        "a,b\n6,2\n1,0",
        "k\n1",
        [{"filter": f"b <> 0 or not ({COSTLY.format('b')})"}, {"derive": {"q": "a // b"}}, {"filter": "q = 3"}],
        [],
        ["6,2,3"],
    ),
    "cast pushed below the join that guards it": (
        "k,t\n1,7\n2,n/a",
        "k\n1\n1\n1\n1\n1\n1",
        [join("inner"), {"cast": {"t": "int"}}, {"filter": "t = 7"}, total(n="sum(t)")],
        [],
        ["42"],
    ),
    "lossy map over a difference": (
        "c\na\nb",
        "c\nA",
        [{"difference": "b"}, {"derive": {"c": "upper(c)"}}],
        [],
        ["A", "B"],
    ),
    "lossy map over an intersection": ("c\na\nb", "c\nA", [{"intersect": "b"}, {"derive": {"c": "upper(c)"}}], [], []),
    "lossy map before distinct": (
        "x\n1.2\n1.4",
        "k\n1",
        [{"distinct": "all"}, {"derive": {"x": "round(x)"}}],
        [],
        ["1", "1"],
    ),
    "filter on the right of a difference factorised": (
        "x\n1\n2",
        "x\n2",
        [{"difference": "b"}],
        [{"filter": "x < 2"}],
        ["1", "2"],
    ),
    "filter on a measure before its aggregate": (
        "g,x\ng,3\ng,4",
        "k\n1",
        [{"aggregate": {"by": ["g"], "values": {"x": "sum(x)"}}}, {"filter": "x > 5"}],
        [],
        ["g,7"],
    ),
    "constant filter before an aggregate without keys": (
        "x\n1",
        "k\n1",
        [total(n="count(*)"), {"filter": "1 = 0"}],
        [],
        [],
    ),
    "average distributed over a union": ("x\n1\n3", "x\n8", [{"union": "b"}, total(x="avg(x)")], [], ["4.0"]),
    "rounding exchanged with a sum": (
        "x\n0.4\n0.4",
        "k\n1",
        [total(x="sum(x)"), {"derive": {"x": "round(x)"}}],
        [],
        ["1"],
    ),
    "sum pushed past a join that repeats rows": (
        "k,x\n1,10",
        "k\n1\n1",
        [join("inner"), total(x="sum(x)")],
        [],
        ["20"],
    ),
    "sum of doubles regrouped": (
        "x\n1e16\n1e0",
        "x\n-1e16",
        [{"union": "b"}, total(x="sum(cast(x as double))")],
        [],
        ["1.0"],
    ),
    "random value moved below a join": (
        "k\n1",
        "k\n1\n1\n1\n1",
        [join("inner"), {"derive": {"r": "uuid()"}}, total(n="count(distinct r)")],
        [],
        ["4"],
    ),
    "filter moved above a second consumer": (
        "x\n1\n2",
        None,
        [{"filter": "x = 1"}, {"union": "b"}],
        [],
        ["1", "1", "2"],
    ),
    "filter that tells the two zeros apart before distinct": (
        "x\n0e0\n-0e0",
        "k\n1",
        [{"distinct": "all"}, {"filter": "cast(x as text) = '-0.0'"}],
        [],
        [],
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_the_wrong_rewrite_is_not_made(sluice, name):
    first, second, steps, other_steps, rows = TRAPS[name]
    sluice.write("a.csv", first + "\n")
    sluice.write("b.csv", (second or "") + "\n")
    other = {"read": "b.csv"} if second else {"from": "a"}
    datasets = {
        "a": {"read": "a.csv"},
        "b": other | {"steps": other_steps},
        "result": {"from": "a", "steps": steps, "write": "result.csv"},
    }
    for mode in ("off", "heuristic", "exhaustive"):
        sluice.run({"datasets": datasets}, "--optimizer", mode)
        assert sorted(sluice.read("result.csv").splitlines()[1:]) == rows, mode


@pytest.mark.parametrize("mode", ["heuristic", "exhaustive"])
def test_a_filter_does_not_pass_a_check_that_rejects(sluice, mode):
    sluice.write("a.csv", "zone,x\nEU,-1\nUS,-2\n")
    steps = [{"check": f"x >= 0 and {COSTLY.format('x')}"}, {"filter": "zone = 'EU'"}]
    workflow = {
        "datasets": {"a": {"read": "a.csv", "steps": steps, "write": "a.jsonl"}},
        "rejects": {"write": "bad.jsonl"},
    }
    assert sluice.run(workflow, "--optimizer", mode)["rejected"] == 2
    assert [json.loads(line)["line"] for line in sluice.read("bad.jsonl").splitlines()] == [2, 3]
