"""What each step means, on tables small enough to check by eye."""

import json

import pytest
import yaml
from harness import CUTS

FILES = {
    "a.csv": "id,k,v\n1,x,10\n2,y,\n3,x,30\n4,,40\n5,z,10\n",
    "b.csv": "k,w\nx,1\nx,2\nq,3\n,4\n",
    "dim.csv": "k,name,sk\nx,Ex,7\ny,Why,3\n",
    "more.csv": "v,k,id\n1.5,m,9\n10.0,x,1\n",
    "odd.csv": "Unit Price,day,full\n2,31.01.2024,Ada Lovelace\n1,01.02.2024,Plato\n",
    "lists.jsonl": '{"id":1,"tags":["b","a"]}\n{"id":2,"tags":[]}\n{"id":3}\n{"id":4,"tags":["c",null]}\n',
}
OTHERS = {
    "a": {"read": "a.csv"},
    "b": {"read": "b.csv"},
    "dim": {"read": "dim.csv"},
    "more": {"read": "more.csv"},
    "keys": {"from": "b", "steps": [{"select": ["k"]}]},
    "low": {"from": "a", "steps": [{"filter": "id < 3"}]},
    "totals": {"from": "a", "steps": [{"aggregate": {"by": ["k"], "values": {"total": "sum(v)"}}}]},
}

# Name: the source, the steps, and the lines written.
CASES = {
    "filter": ("a", "[filter: v > 10 and k is not null]", "id,k,v 3,x,30"),
    "a guard among conjuncts": ("a", "[filter: v <> 10 and 60 // (v - 10) = 3, select: id]", "id 3"),
    "derive replaces in place": ("low", "[derive: {v: id * 2, w: v + 1, K: upper(k)}]", "id,K,v,w 1,X,2,3 2,Y,4,5"),
    "one column under two names": ("low", "[derive: {j: k}, distinct: [j, k], sort: j]", "j,k x,x y,y"),
    "select": ("low", "[select: [V, id]]", "v,id 10,1 ,2"),
    "drop": ("low", "[drop: [k, v]]", "id 1 2"),
    "rename exchanges": ("low", "[rename: {id: k, k: id}, filter: k = 1]", "k,id,v 1,x,10"),
    "cast": ("low", "[cast: {v: decimal(5,2)}]", "id,k,v 1,x,10.00 2,y,"),
    "unused work cannot fail": ("low", "[derive: {bad: 1 // (id - 1)}, select: id]", "id 1 2"),
    "not_null drops": ("a", "[not_null: {columns: [k, v], on_fail: drop}, select: id]", "id 1 3 5"),
    "check drops NULL": ("a", "[check: {that: v < 40, on_fail: drop}, select: id]", "id 1 3 5"),
    "unique drops every repeat": ("a", "[unique: {columns: [k], on_fail: drop}, select: id]", "id 2 4 5"),
    "foreign_key lets NULL pass": ("a", "[foreign_key: {with: b, on: k, on_fail: drop}, select: id]", "id 1 3 4"),
    "lookup": (
        "a",
        "[lookup: {with: dim, on: [k], columns: [name]}, select: [id, name]]",
        "id,name 1,Ex 2,Why 3,Ex 4, 5,",
    ),
    "lookup takes all columns": ("low", "[lookup: {with: dim, on: [k]}]", "id,k,v,name,sk 1,x,10,Ex,7 2,y,,Why,3"),
    "lookup in its own aggregate": (
        "a",
        "[lookup: {with: totals, on: [k]}, select: [id, total]]",
        "id,total 1,40 2, 3,40 4, 5,10",
    ),
    "surrogate_key from 1": ("a", "[surrogate_key: {as: sk, key: [k]}, select: sk]", "sk 1 2 1 4 3"),
    "surrogate_key goes on": ("a", "[surrogate_key: {as: sk, key: k, existing: dim}, select: sk]", "sk 7 3 7 9 8"),
    "inner join": ("a", "[join: {with: b, on: [k]}, sort: id]", "id,k,v,w 1,x,10,1 1,x,10,2 3,x,30,1 3,x,30,2"),
    "left join": ("low", "[join: {with: b, on: k, how: left}, sort: id]", "id,k,v,w 1,x,10,1 1,x,10,2 2,y,,"),
    "right join": ("low", "[join: {with: b, on: k, how: right}, sort: w]", "id,k,v,w 1,x,10,1 1,x,10,2 ,q,,3 ,,,4"),
    "full join": ("low", "[join: {with: b, on: k, how: full}, sort: w, select: [k, w]]", "k,w x,1 x,2 q,3 ,4 y,"),
    "semi join": ("a", "[join: {with: b, on: k, how: semi}, sort: id]", "id,k,v 1,x,10 3,x,30"),
    "anti join": ("a", "[join: {with: b, on: k, how: anti}, sort: id, select: id]", "id 2 4 5"),
    "keys of two names": ("low", "[drop: k, join: {with: b, on: {id: w}}, sort: id]", "id,v,k,w 1,10,x,1 2,,x,2"),
    "keys of two types": ("a", "[select: v, join: {with: more, on: v}, sort: v]", "v,k,id 10,x,1 10,x,1"),
    "union by name": ("low", "[union: more]", "id,k,v 1,x,10.0 2,y, 9,m,1.5 1,x,10.0"),
    "union with itself": ("low", "[union: [low, more, low], select: id]", "id 1 2 1 2 9 1 1 2"),
    "the first branch wins a tie": ("more", "[union: a, dedupe: {key: v}, sort: v, select: id]", "id 9 1 3 4 2"),
    "difference": ("a", "[select: k, difference: keys, sort: k]", "k y z"),
    "intersect matches NULL": ("a", "[select: k, intersect: keys, sort: k, derive: {n: 0}]", "k,n x,0 ,0"),
    "aggregate": (
        "a",
        "[aggregate: {by: [k], values: {n: count(*), s: sum(v), twice: s * 2 + n}}, sort: k]",
        "k,n,s,twice x,2,40,82 y,1,, z,1,10,21 ,1,40,81",
    ),
    "aggregate of no rows": ("a", "[filter: id > 9, aggregate: {values: {n: count(*), s: sum(v)}}]", "n,s 0,"),
    "count distinct": ("a", "[aggregate: {values: {n: count(distinct v)}}]", "n 3"),
    "aggregates follow the order": (
        "a",
        "[sort: id desc, aggregate: {values: {ks: string_agg(k, '-'), f: first(id), m: median(id)}}]",
        "ks,f,m z-x-y-x,5,3.0",
    ),
    "a filter clause guards": ("a", "[aggregate: {values: {s: sum(12 // (id - 1)) filter (where id > 1)}}]", "s 25"),
    "distinct keeps a sort": ("a", "[sort: id desc, distinct: [v]]", "v 10 40 30 "),
    "distinct all": ("b", "[drop: w, distinct: all, sort: k, limit: 2]", "k q x"),
    "dedupe": ("a", "[dedupe: {key: [k], order_by: [v desc]}, sort: id, select: id]", "id 2 3 4 5"),
    "sort is stable, NULLs last": ("a", "[sort: [v desc], select: id]", "id 4 3 1 5 2"),
    "NULLs first": ("a", "[sort: [k nulls first, -id], select: id]", "id 4 3 1 2 5"),
    "a later sort breaks ties by an earlier": ("a", "[sort: id desc, sort: v, select: id]", "id 5 1 3 4 2"),
    "a sort outlives its key": ("a", "[sort: id desc, derive: {id: id % 2}, filter: v > 10]", "id,k,v 0,,40 1,x,30"),
    "limit": ("a", "[limit: 3, filter: id > 1, select: id]", "id 2 3"),
    "limit 0": ("a", "[limit: 0]", "id,k,v"),
    "top rows": ("a", "[sort: v, limit: 3, select: id]", "id 1 5 3"),
    "limit after an aggregate goes by its keys": ("totals", "[limit: 2]", "k,total x,40 y,"),
    "together": ("a", "[together: [derive: {d: id * 2}, filter: d > 8], select: d]", "d 10"),
    "windows keep source order": (
        "a",
        "[derive: {n: row_number() over (partition by k order by v desc), p: lag(id, 1, 0) over ()}, select: [n, p]]",
        "n,p 2,0 1,1 1,2 1,3 1,4",
    ),
    "window frames": (
        "a",
        "[derive: {s: sum(id) over (order by id rows between 1 preceding and current row),"
        " r: count(*) over (order by v range between 10 preceding and current row)}, select: [s, r]]",
        "s,r 1,2 3,1 5,1 7,2 9,2",
    ),
}


@pytest.fixture
def folder(sluice):
    for name, text in FILES.items():
        sluice.write(name, text)
    return sluice


def workflow(source, steps, **more):
    """YAML text, since the steps are given as users type them."""
    head = yaml.safe_dump(more | {"datasets": OTHERS}, sort_keys=False)
    return f"{head}  result:\n    from: {source}\n    steps: {steps}\n    write: out.csv\n"


@pytest.mark.parametrize("name", CASES)
def test_step(folder, name):
    source, steps, expected = CASES[name]
    for options in (["--optimizer", "off"], CUTS[-1]):
        folder.run(workflow(source, steps), *options)
        assert folder.read("out.csv").replace('""', "").split("\n")[:-1] == expected.split(" "), options


def test_cast_with_a_format_split_and_names_with_spaces(folder):
    steps = [
        {"cast": {"day": {"type": "date", "format": "%d.%m.%Y"}}},
        {"split": {"column": "full", "separator": " ", "into": ["first", "last"]}},
        {"sort": ["Unit Price"]},
        {"drop": ["full"]},
    ]
    read = {"path": "odd.csv", "columns": {"day": "text"}}
    assert folder.csv(read, steps) == "Unit Price,day,first,last\n1,2024-02-01,Plato,\n2,2024-01-31,Ada,Lovelace\n"


def test_unnest_keeps_the_order_of_elements(folder):
    assert folder.csv("lists.jsonl", [{"unnest": "tags"}]) == "id,tags\n1,b\n1,a\n4,c\n4,\n"
    assert folder.csv("lists.jsonl", [{"unnest": "tags"}, {"dedupe": {"key": "id"}}, {"limit": 1}]) == "id,tags\n1,b\n"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("not_null: [k, v]", [("not_null", 3, "v"), ("not_null", 5, "k")]),
        ("check: v > 10", [("check", 2, "v"), ("check", 3, "v"), ("check", 6, "v")]),
        ("unique: [v]", [("unique", 2, "v"), ("unique", 6, "v")]),
        ("foreign_key: {with: dim, on: [k]}", [("foreign_key", 6, "k")]),
    ],
)
def test_a_check_rejects_rows_that_a_later_limit_would_not_reach(folder, step, expected):
    summary = folder.run(workflow("a", f"[{step}, limit: 1]", rejects={"write": "bad.jsonl"}), *CUTS[-1])
    rejects = [json.loads(line) for line in folder.read("bad.jsonl").splitlines()]
    assert [(row["step"], row["line"], row["column"]) for row in rejects] == expected
    assert summary["rejected"] == len(expected)


def test_a_check_that_fails_overrides_rejects(folder):
    message = folder.fail(workflow("a", "[check: {that: id < 4, on_fail: fail}]", rejects="bad.jsonl"))
    assert "a.csv:5" in message
    assert "id < 4" in message
    assert not (folder.folder / "out.csv").exists()


def test_a_dataset_that_is_only_checked_still_runs(folder):
    assert "a.csv:3" in folder.fail({"datasets": {"a": {"read": "a.csv", "steps": [{"not_null": "v"}]}}})


def test_a_rejected_row_keeps_its_origin_through_a_union_and_a_dedupe(folder):
    folder.run(workflow("low", "[union: more, dedupe: {key: k}, check: id < 9]", rejects="bad.jsonl"))
    row = json.loads(folder.read("bad.jsonl"))
    assert (row["file"].endswith("more.csv"), row["line"], row["raw"]) == (True, 2, "1.5,m,9")


def test_a_lookup_names_a_key_found_twice(folder):
    message = folder.fail(workflow("low", "[lookup: {with: b, on: k}]"))
    assert "x" in message
    assert "b" in message
