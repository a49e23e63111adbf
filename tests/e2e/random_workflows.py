"""Seeded random workflows over small dirty tables, each with the SQL that gives its targets in DuckDB.

Columns whose names start with "s" are text, and all others are integers.
"""

import random
from dataclasses import dataclass, field

WORDS = ["a", "A", "b", "B b", "7", "12", "n/a"]


@dataclass
class Dataset:
    name: str
    columns: list
    sql: str
    steps: list = field(default_factory=list)

    def numbers(self):
        return [column for column in self.columns if not column.startswith("s")]

    def texts(self):
        return [column for column in self.columns if column.startswith("s")]

    def then(self, step, select, columns=None):
        """Adds a step. `select` is its SQL, over the rows so far as `t`."""
        self.steps.append(step)
        self.sql = select.replace("$t", f"({self.sql}) t")
        self.columns = columns or self.columns


class RandomWorkflow:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.keeps_rejects = self.random.random() < 0.7
        self.files = {}
        self.definitions = {}
        self.datasets = []
        self.check_queries = []  # Each counts the rows that one check rejects.
        self.names = 0
        self.targets = {}
        for _ in range(self.random.choice([1, 1, 2])):
            dataset = self.dataset(depth=2)
            self.definitions[dataset.name]["write"] = f"out/{dataset.name}.csv"
            self.targets[dataset.name] = dataset

    def workflow(self):
        rejects = {"rejects": {"write": "out/rejects.jsonl"}} if self.keeps_rejects else {}
        return {"datasets": self.definitions} | rejects

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def source(self):
        name = self.name("d")
        columns = [self.name("k"), self.name("n"), self.name("s")]
        dirty = self.keeps_rejects and self.random.random() < 0.3

        def cell(values):
            return None if self.random.random() < 0.12 else self.random.choice(values)

        numbers = [*range(-2, 9), *(["x"] if dirty else [])]
        count = self.random.choice([0, 3, 12, 40, 120])
        rows = [(index, cell(range(6)), cell(numbers), cell(WORDS)) for index in range(count)]
        lines = [("id", *columns), *rows]
        self.files[f"{name}.csv"] = "".join(",".join("" if v is None else str(v) for v in row) + "\n" for row in lines)
        types = dict(zip(columns, ["bigint", "bigint", "text"], strict=True))
        sql = f"select k::bigint {columns[0]}, n::bigint {columns[1]}, s::text {columns[2]} from (values (-1, 0, 0, '')"
        sql += "".join(", " + str(row).replace("None", "null") for row in rows if row[2] != "x")
        dataset = Dataset(name, columns, sql + ") v(id, k, n, s) where id >= 0", [{"drop": ["id"]}])
        if dirty:  # A column that nothing uses is not parsed, so this uses it.
            dataset.steps.append({"filter": f"coalesce({columns[1]}, 0) > -100"})
        self.definitions[name] = {"read": {"path": f"{name}.csv", "columns": types}}
        return dataset

    def start(self):
        if not self.datasets or self.random.random() < 0.7:
            return self.source()
        shared = self.random.choice(self.datasets)
        dataset = Dataset(self.name("d"), shared.columns, shared.sql)
        self.definitions[dataset.name] = {"from": shared.name}
        return dataset

    def finish(self, dataset):
        self.definitions[dataset.name]["steps"] = dataset.steps
        self.datasets.append(dataset)
        return dataset

    def dataset(self, depth):
        return self.finish(self.grow(self.start(), depth))

    def grow(self, dataset, depth):
        unary = [self.filter] * 5 + [self.derive] * 4 + [self.risky, self.check, self.together, self.project]
        unary += [self.aggregate, self.distinct, self.dedupe, self.limit, self.unnest, self.split, self.unique]
        unary += [self.surrogate_key]
        binary = [self.join] * 4 + [self.union] * 3 + [self.lookup, self.set_operation, self.foreign_key]
        for _ in range(self.random.randint(0, 2 + 2 * depth)):
            if depth > 0 and self.random.random() < 0.3:
                self.random.choice(binary)(dataset, depth - 1)
            else:
                self.random.choice(unary)(dataset)
        return dataset

    def condition(self, dataset):
        a, b = (self.random.choice(dataset.numbers()) for _ in range(2))
        n = self.random.randint(0, 4)
        choices = [
            f"{a} > {n}",
            f"{a} <> {n}",
            f"{a} is null",
            f"{a} is not null",
            f"{a} <= {b}",
            f"{a} in (1, 2, {n})",
        ]
        choices += [f"coalesce({a}, 9) > {n}", f"({a} < {n} or {b} is null)", f"not ({a} = {n})"]
        choices += [f"md5({s}) > '4'" for s in dataset.texts()] + [f"lower({s}) <> 'a'" for s in dataset.texts()]
        return self.random.choice(choices)

    def filter(self, dataset):
        condition = " and ".join(self.condition(dataset) for _ in range(self.random.choice([1, 1, 2])))
        dataset.then({"filter": condition}, f"select * from $t where {condition}")

    def assign(self, dataset, column, expression, sql=None):
        if column in dataset.columns:
            dataset.then(
                {"derive": {column: expression}}, f"select * replace ({sql or expression} as {column}) from $t"
            )
        else:
            select = f"select *, {sql or expression} as {column} from $t"
            dataset.then({"derive": {column: expression}}, select, [*dataset.columns, column])

    def derive(self, dataset):
        a, b = (self.random.choice(dataset.numbers()) for _ in range(2))
        choices = [("n", f"coalesce({a}, 0)"), ("n", f"greatest({a}, {b})"), ("n", "5"), ("n", f"{a} % 3")]
        choices += [("n", f"case when {a} > 2 then {b} else 1 end"), ("s", f"md5(cast({a} as text))")]
        for text in dataset.texts():
            choices += [
                ("s", f"upper({text})"),
                ("n", f"length({text})"),
                ("s", f"regexp_replace({text}, '[ab]', 'z')"),
            ]
        prefix, expression = self.random.choice(choices)
        own = dataset.texts() if prefix == "s" else dataset.numbers()
        self.assign(dataset, self.random.choice([self.name(prefix), self.name(prefix), *own[:1]]), expression)

    def risky(self, dataset):
        """A value that cannot be computed for some rows, perhaps behind its guard."""
        column = self.name("n")
        if dataset.texts() and self.random.random() < 0.5:
            text = self.random.choice(dataset.texts())
            guard, expression = f"{text} in ('7', '12')", f"cast(left({text}, 1) as bigint)"
            computable = f"{text} is null or try_{expression} is not null"
        else:
            a, b = (self.random.choice(dataset.numbers()) for _ in range(2))
            guard, expression, computable = f"{b} <> 0", f"{a} // {b}", f"{a} is null or {b} is distinct from 0"
        if self.random.random() < (0.4 if self.keeps_rejects else 0.9):
            dataset.then({"filter": guard}, f"select * from $t where {guard}")
        dataset.sql = f"select * from ({dataset.sql}) t where {computable}"
        self.assign(dataset, column, expression, f"try({expression})")
        dataset.steps.append({"filter": f"coalesce({column}, 0) > -1000000"})

    def checked(self, dataset, kind, options, passing):
        """`passing` is the WHERE or QUALIFY clause of the rows that pass."""
        on_fail = self.random.choice(["reject", "reject", "drop"]) if self.keeps_rejects else "drop"
        before = dataset.sql
        dataset.then({kind: options | {"on_fail": on_fail}}, f"select * from $t {passing}")
        if on_fail == "reject":
            self.check_queries.append(
                f"select (select count(*) from ({before})) - (select count(*) from ({dataset.sql}))"
            )

    def check(self, dataset):
        if self.random.random() < 0.3:
            column = self.random.choice(dataset.columns)
            self.checked(dataset, "not_null", {"columns": [column]}, f"where {column} is not null")
        else:
            condition = self.condition(dataset)
            self.checked(dataset, "check", {"that": condition}, f"where {condition}")

    def unique(self, dataset):
        keys = self.some(dataset.columns, 2)
        for key in keys:
            dataset.then({"filter": f"{key} is not null"}, f"select * from $t where {key} is not null")
        self.checked(
            dataset, "unique", {"columns": keys}, f"qualify count(*) over (partition by {', '.join(keys)}) = 1"
        )

    def together(self, dataset):
        first = len(dataset.steps)
        for _ in range(2):
            self.random.choice([self.filter, self.derive])(dataset)
        dataset.steps[first:] = [{"together": dataset.steps[first:]}]

    def some(self, columns, most):
        return self.random.sample(columns, self.random.randint(1, min(most, len(columns))))

    def select(self, dataset, columns):
        dataset.then({"select": columns}, f"select {', '.join(columns)} from $t", columns)

    def project(self, dataset):
        self.select(
            dataset, list(dict.fromkeys([self.random.choice(dataset.numbers()), *self.some(dataset.columns, 3)]))
        )

    def aggregate(self, dataset):
        keys = self.some(dataset.columns, 2) if self.random.random() < 0.85 else []
        a = self.random.choice(dataset.numbers())
        calls = self.some(["count(*)", f"max({a})", f"cast(sum({a}) as bigint)", f"count(distinct {a})"], 2)
        values = {self.name("n"): call for call in calls}
        outputs = ", ".join([*keys, *(f"{call} as {name}" for name, call in values.items())])
        step = {"aggregate": {"by": keys, "values": values}}
        dataset.then(step, f"select {outputs} from $t group by all", [*keys, *values])

    def distinct(self, dataset):
        dataset.then({"distinct": "all"}, "select distinct * from $t")

    def whole_order(self, dataset):
        columns = self.random.sample(dataset.columns, len(dataset.columns))
        return [column + self.random.choice(["", " desc"]) for column in columns]

    def dedupe(self, dataset):
        keys, order = self.some(dataset.columns, 2), self.whole_order(dataset)
        window = f"partition by {', '.join(keys)} order by {', '.join(order)}"
        dataset.then(
            {"dedupe": {"key": keys, "order_by": order}}, f"select * from $t qualify row_number() over ({window}) = 1"
        )

    def limit(self, dataset):
        order, count = self.whole_order(dataset), self.random.randint(1, 20)
        dataset.steps.append({"sort": order})
        dataset.then({"limit": count}, f"select * from $t order by {', '.join(order)} limit {count}")

    def unnest(self, dataset):
        a, column = self.random.choice(dataset.numbers()), self.name("n")
        self.assign(dataset, column, f"case when {a} > 1 then [{a}, 1] when {a} = 1 then [{a}] end")
        dataset.then({"unnest": column}, f"select * replace (unnest({column}) as {column}) from $t")

    def split(self, dataset):
        a, whole, parts = self.random.choice(dataset.numbers()), self.name("s"), [self.name("s"), self.name("s")]
        self.assign(dataset, whole, f"'p:' || cast({a} as text)")
        kept = [column for column in dataset.columns if column != whole]
        select = f"select *, split_part({whole}, ':', 1) {parts[0]}, split_part({whole}, ':', 2) {parts[1]} from $t"
        dataset.then({"split": {"column": whole, "separator": ":", "into": parts}}, select)
        self.select(dataset, [*kept, *parts])

    def surrogate_key(self, dataset):
        key, column = self.random.choice(dataset.columns), self.name("n")
        dataset.then({"filter": f"{key} is not null"}, f"select * from $t where {key} is not null")
        select = f"select *, dense_rank() over (order by {key}) {column} from $t"
        dataset.then({"surrogate_key": {"as": column, "key": [key]}}, select, [*dataset.columns, column])

    def renamed(self, other, names):
        pairs = {old: new for old, new in zip(other.columns, names, strict=True) if old != new}
        select = ", ".join(f"{old} as {new}" for old, new in zip(other.columns, names, strict=True))
        if pairs:
            other.then({"rename": pairs}, f"select {select} from $t", names)
        return other

    def other_side(self, dataset, depth):
        other = self.grow(self.start(), depth)
        self.renamed(other, [self.name(column[0]) for column in other.columns])
        return other, self.random.choice(dataset.numbers()), self.random.choice(other.numbers())

    def join(self, dataset, depth):
        other, own, theirs = self.other_side(dataset, depth)
        how = self.random.choice(["inner", "inner", "inner", "left", "left", "right", "full", "semi", "anti"])
        columns = dataset.columns + ([] if how in ("semi", "anti") else other.columns)
        step = {"join": {"with": self.finish(other).name, "on": {own: theirs}, "how": how}}
        dataset.then(step, f"select * from $t {how} join ({other.sql}) u on {own} = {theirs}", columns)

    def lookup(self, dataset, depth):
        other, own, theirs = self.other_side(dataset, depth)
        value = self.name("n")
        step = {"aggregate": {"by": [theirs], "values": {value: "count(*)"}}}
        other.then(step, f"select {theirs}, count(*) {value} from $t group by all", [theirs, value])
        step = {"lookup": {"with": self.finish(other).name, "on": {own: theirs}, "columns": [value]}}
        select = f"select t.*, {value} from $t left join ({other.sql}) u on {own} = {theirs}"
        dataset.then(step, select, [*dataset.columns, value])

    def foreign_key(self, dataset, depth):
        other, own, theirs = self.other_side(dataset, depth)
        passing = f"where {own} is null or {own} in (select {theirs} from ({other.sql}))"
        self.checked(dataset, "foreign_key", {"with": self.finish(other).name, "on": {own: theirs}}, passing)

    def alike(self, dataset, depth):
        """Another dataset with the same columns, often ending in the same steps."""
        other = self.grow(self.start(), depth)
        copies = [self.name(column[0]) for column in dataset.columns]
        for copy in copies:
            own = other.texts() if copy.startswith("s") else other.numbers()
            self.assign(other, copy, self.random.choice(own or ["'a'"]))
        self.select(other, copies)
        self.renamed(other, dataset.columns)
        for _ in range(self.random.choice([0, 1, 2])):
            shared = Dataset("", dataset.columns, "$rows")
            self.random.choice([self.filter, self.derive, self.derive])(shared)
            for side in (dataset, other):
                side.steps += shared.steps
                side.sql, side.columns = shared.sql.replace("$rows", side.sql), shared.columns
        return self.finish(other)

    def union(self, dataset, depth):
        other = self.alike(dataset, depth)
        dataset.then({"union": other.name}, f"select * from $t union all by name select * from ({other.sql})")

    def set_operation(self, dataset, depth):
        self.project(dataset)
        other = self.alike(dataset, depth)
        step, operator = self.random.choice([("difference", "except"), ("intersect", "intersect")])
        columns = ", ".join(dataset.columns)
        dataset.then({step: other.name}, f"select {columns} from $t {operator} select {columns} from ({other.sql})")
