"""Whatever stages and exchanges a plan uses, rows and their order are those of the steps done one by one on lists."""

import json
import random

import pytest
from harness import CUTS

COLUMNS = ("a", "b", "c")
ALL_ROWS = 10**9


def as_csv(rows, header=COLUMNS):
    return "".join(",".join("" if value is None else str(value) for value in row) + "\n" for row in [header, *rows])


def sort_by(rows, column, descending=False):
    sign = -1 if descending else 1
    return sorted(rows, key=lambda row: (row[column] is None, sign * (row[column] or 0)))


def first_rows(rows, key):
    firsts = {}
    for place, row in rows:
        firsts.setdefault(key(row), (place, row))
    return [row for _, row in sorted(firsts.values())]


class Model:
    """Random steps, each with the rows that it gives. Every dataset has the columns a, b and c, and c is never NULL."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.datasets = {}
        self.rows = {}

    def add(self, definition, rows):
        name = f"d{len(self.rows)}"
        self.datasets[name], self.rows[name] = definition, rows
        return name

    def add_derived(self):
        source = self.pick()
        steps, rows = [], self.rows[source]
        for _ in range(self.random.randint(1, 3)):
            kinds = [self.filter, self.sort, self.limit, self.dedupe, self.aggregate, self.window, self.unique]
            kinds += [self.union, self.join, self.difference] if len(rows) < 100 else []
            more, rows = self.random.choice(kinds)(rows)
            steps += more
        return self.add({"from": source, "steps": steps}, rows)

    def pick(self):
        return self.random.choice([name for name, rows in self.rows.items() if rows is not None])

    def filter(self, rows):
        return [{"filter": "c % 3 <> 0"}], [row for row in rows if row[2] % 3]

    def sort(self, rows):
        column, descending = self.random.randrange(2), self.random.random() < 0.5
        return [{"sort": [COLUMNS[column] + " desc" * descending]}], sort_by(rows, column, descending)

    def limit(self, rows):
        count = self.random.randint(3, 15)
        return [{"limit": count}], rows[:count]

    def dedupe(self, rows):
        ranked = sorted(enumerate(rows), key=lambda entry: (entry[1][1] is None, entry[1][1] or 0))
        return [{"dedupe": {"key": ["a"], "order_by": ["b"]}}], first_rows(ranked, lambda row: row[0])

    def aggregate(self, rows):
        groups = {}
        for row in rows:
            groups.setdefault(row[0], []).append(row)
        result = [(key, group[-1][1], len(group)) for key, group in groups.items()]
        return [{"aggregate": {"by": ["a"], "values": {"b": "last(b)", "c": "count(*)"}}}], sort_by(result, 0)

    def window(self, rows):
        result = [(a, b, 1 + sum(row[0] == a for row in rows[:place])) for place, (a, b, _) in enumerate(rows)]
        return [{"derive": {"c": "row_number() over (partition by a)"}}], result

    def unique(self, rows):
        counts = [row[2] for row in rows]
        return [{"unique": {"columns": ["c"], "on_fail": "drop"}}], [row for row in rows if counts.count(row[2]) == 1]

    def union(self, rows):
        other = self.pick()
        return [{"union": other}], rows + self.rows[other]

    def difference(self, rows):
        other = self.pick()
        kept = [row for row in rows if row not in self.rows[other]]
        return [{"difference": other}], first_rows(enumerate(kept), lambda row: row)

    def join(self, rows):
        other, how = self.pick(), self.random.choice(["inner", "left", "right", "full"])
        right = self.rows[other]
        name = self.add({"from": other, "steps": [{"select": ["a", "c"]}, {"rename": {"c": "d"}}]}, None)
        result = []
        for a, b, c in rows:
            matches = [(a, b, c + row[2]) for row in right if a is not None and row[0] == a]
            result += matches or [(a, b, c)] * (how in ("left", "full"))
        if how in ("right", "full"):
            # A padded row sorts after all others only if its left order has no NULL of its own, so fix the order.
            keys = {row[0] for row in rows} - {None}
            result += [(a, None, c) for a, _, c in right if a not in keys]
            result = sort_by(sort_by(sort_by(result, 2), 1), 0)
        steps = [{"join": {"with": name, "on": ["a"], "how": how}}]
        steps += [{"derive": {"c": "coalesce(c, 0) + coalesce(d, 0)"}}, {"drop": ["d"]}]
        return steps + [{"sort": list(COLUMNS)}] * (how in ("right", "full")), result


@pytest.mark.parametrize("seed", range(15))
def test_random_workflows_keep_the_logical_order(sluice, seed):
    model = Model(seed)
    for name in ("x.csv", "y.csv"):
        values = [None, 1, 2, 3, 4, 5]
        rows = [
            (model.random.choice(values), model.random.choice(values), model.random.randrange(30)) for _ in range(20)
        ]
        sluice.write(name, as_csv(rows))
        model.add({"read": {"path": name, "columns": dict.fromkeys(COLUMNS, "bigint")}}, rows)
    names = [model.add_derived() for _ in range(6)]
    # A limit brings out the logical order where no step promises it.
    targets = {f"out_{name}": {"from": name, "steps": [{"limit": ALL_ROWS}], "write": f"{name}.csv"} for name in names}
    for options in (["--optimizer", "off"], ["--workers", "2", "--split-bytes", "23"]):
        sluice.run({"datasets": model.datasets | targets}, *options)
        for name in names:
            assert sluice.read(f"{name}.csv") == as_csv(model.rows[name]), (name, options)


def test_large_inputs_give_the_same_rows_in_the_same_order_for_any_workers(sluice):
    numbers = random.Random(1)
    rows = [(place, numbers.randrange(40_000), numbers.randrange(5)) for place in range(150_000)]
    sluice.write("in.csv", as_csv(rows))
    steps = {
        "sorted": [{"sort": ["c desc"]}],
        "latest": [{"dedupe": {"key": ["b"], "order_by": ["c desc"]}}],
        "totals": [{"aggregate": {"by": ["b"], "values": {"n": "count(*)"}}}],
        "full": [{"join": {"with": "totals", "on": ["b"], "how": "full"}}],
        "looked_up": [{"lookup": {"with": "totals", "on": ["b"]}}],
        "numbered": [{"derive": {"n": "row_number() over (partition by b)"}}],
    }
    datasets = {name: {"from": "rows", "steps": list_, "write": f"{name}.csv"} for name, list_ in steps.items()}
    workflow = {"datasets": {"rows": {"read": "in.csv"}} | datasets}
    outputs = []
    for workers, split_bytes in ((1, 10**9), (2, 300_001), (5, 77_777)):
        sluice.run(workflow, "--workers", workers, "--split-bytes", split_bytes)
        outputs.append({name: sluice.read(f"{name}.csv") for name in steps})
    assert [name for name in steps if not outputs[0][name] == outputs[1][name] == outputs[2][name]] == []

    counts, numbered = {}, []
    for row in rows:
        counts[row[1]] = counts.get(row[1], 0) + 1
        numbered.append((*row, counts[row[1]]))
    wide = (*COLUMNS, "n")
    exact = {
        "sorted": as_csv(sort_by(rows, 2, descending=True)),
        "looked_up": as_csv([(*row, counts[row[1]]) for row in rows], wide),
        "numbered": as_csv(numbered, wide),
    }
    unordered = {
        "latest": as_csv(first_rows(enumerate(sort_by(rows, 2, descending=True)), lambda row: row[1])),
        "totals": as_csv(counts.items(), ("b", "n")),
        "full": exact["looked_up"],
    }
    wrong = [name for name, text in exact.items() if outputs[0][name] != text]
    wrong += [name for name, text in unordered.items() if sorted(outputs[0][name].split()) != sorted(text.split())]
    assert wrong == []


def test_a_shuffled_lookup_gives_back_the_source_order(sluice):
    count = 200_000
    sluice.write("in.csv", as_csv([(place * 7919 % count,) for place in range(count)], ["a"]))
    sluice.write("dim.csv", as_csv([(key, *[f"n{key}"] * 4) for key in range(count)], "abcde"))
    steps = [{"lookup": {"with": "dim", "on": ["a"]}}]
    text = sluice.csv("in.csv", steps, "--memory", "64MB", datasets={"dim": {"read": "dim.csv"}})
    keys = [place * 7919 % count for place in range(count)]
    matches = text == as_csv([(key, *[f"n{key}"] * 4) for key in keys], "abcde")
    assert matches


@pytest.mark.parametrize("keys", [["a"], ["a", "b"]])
def test_a_large_join_and_the_aggregate_after_it_share_one_shuffle(sluice, keys):
    count = 300_000
    rows = [(key, key % 7, key % 10) for key in range(count)]
    sluice.write("in.csv", as_csv([rows[place * 7919 % count] for place in range(2 * count)]))
    sluice.write("dim.csv", as_csv([(a, b, 100) for a, b, _ in rows], ["a", "b" if "b" in keys else "other", "d"]))
    steps = [{"join": {"with": "dim", "on": keys}}, {"aggregate": {"by": keys, "values": {"s": "sum(c + d)"}}}]
    text = sluice.csv("in.csv", steps, datasets={"dim": {"read": "dim.csv"}})
    expected = as_csv([(*row[: len(keys)], 2 * (row[2] + 100)) for row in rows], [*keys, "s"])
    matches = sorted(text.splitlines()) == sorted(expected.splitlines())
    assert matches
    plan = sluice.command("explain", "job.yaml").stdout
    assert "shuffle join" in plan
    assert plan.count("reads exchange") == 1


@pytest.mark.parametrize("options", CUTS[:3])
def test_a_shared_dataset_rejects_a_row_once_and_from_all_its_consumers(sluice, options):
    sluice.write("in.csv", "a,b,c\n1,2,3\n2,bad,4\n-3,5,worse\n4,6,x\n")
    read = {"path": "in.csv", "columns": dict.fromkeys(COLUMNS, "int")}
    datasets = {
        "rows": {"read": read, "steps": [{"check": "a > 0"}]},
        "ids": {"from": "rows", "steps": [{"select": "a"}], "write": "ids.csv"},
        "total": {"from": "rows", "steps": [{"aggregate": {"by": "a", "values": {"s": "sum(b)"}}}]},
        "both": {"from": "ids", "steps": [{"lookup": {"with": "total", "on": "a"}}], "write": "both.csv"},
    }
    summary = sluice.run({"datasets": datasets, "rejects": "bad.jsonl"}, *options)
    # Nothing uses c, so it is never parsed.
    assert (sluice.read("ids.csv"), sluice.read("both.csv")) == ("a\n1\n4\n", "a,s\n1,2\n4,6\n")
    assert [json.loads(line)["line"] for line in sluice.read("bad.jsonl").splitlines()] == [3, 4]
    assert summary["rejected"] == 2


def test_a_late_word_widens_a_column_unless_the_workflow_needs_a_number(sluice):
    sluice.write("in.csv", "code,kg\n" + "1,2\n" * 600_000 + "K1A,3\n1,n/a\n" + "1,2\n" * 600_000)
    steps = [{"aggregate": {"by": ["code"], "values": {"kg": "sum(kg)"}}}, {"sort": "code"}]
    summary = sluice.run({"datasets": {"a": {"read": "in.csv", "steps": steps, "write": "o.csv"}}, "rejects": "r.csv"})
    assert (sluice.read("o.csv"), summary["rejected"]) == ("code,kg\n1,2400000\nK1A,3\n", 1)


def test_only_the_struct_fields_in_use_are_read(sluice):
    sluice.write("in.jsonl", '{"d":{"os":{"name":"a","v":1},"n":1}}\n{"d":null}\n{"d":{"os":{"name":"b"},"n":"x"}}\n')
    read = {"path": "in.jsonl", "columns": {"d": "struct(os struct(name text, v int), n int)"}}
    steps = [{"derive": {"name": "d.os.name", "v": "d.os.v + 1"}}, {"select": ["name", "v"]}]
    assert sluice.csv(read, steps) == "name,v\na,2\n,\nb,\n"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [("", "0,,"), ("a,,\n", "1,,"), ("a,,\n" * 900_000 + "a,2.5,2024-03-01\n" + "a,,\n" * 900_000, "1800001,5.0,2024")],
    ids=["no rows", "no values", "a late value"],
)
def test_a_column_without_values_fits_any_use(sluice, rows, expected):
    sluice.write("in.csv", "name,discount,day\n" + rows)
    values = {"n": "count(upper(name))", "d": "sum(discount * 2)", "y": "max(year(day))"}
    assert sluice.csv("in.csv", [{"aggregate": {"values": values}}]) == f"n,d,y\n{expected}\n"
