"""Seeded random queries over the tables of sql_oracle."""

import random


class QueryMaker:
    """Every table that it makes has the columns id, a, b and s."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.aliases = 0

    def pick(self, *choices):
        return self.chance.choice(choices)

    def number(self, tables):
        column = f"{self.pick(*tables)}.{self.pick('a', 'b')}"
        return self.pick(column, column, column, column, f"{column} + 1", f"coalesce({column}, 2)")

    def comparison(self, left, right):
        operator = self.pick("=", "=", "=", "<", ">=", "<>", "is not distinct from")
        return f"{self.number(left)} {operator} {self.number(right)}"

    def test(self, tables, depth):
        kind = self.chance.randrange(9 if depth > 0 else 6)
        if kind == 0:
            return f"{self.number(tables)} is {self.pick('null', 'not null')}"
        if kind == 1:
            return f"{self.pick(*tables)}.s {self.pick('=', '<>')} 'red'"
        if kind == 2:
            return f"{self.number(tables)} {self.pick('<', '>')} {self.chance.randrange(1, 6)}"
        if kind == 3:
            return self.comparison(tables, tables)
        if kind == 4:
            return f"{self.pick('', 'not ')}({self.test(tables, depth - 1)} or {self.test(tables, 0)})"
        if kind == 5:
            shared = self.comparison(tables, tables)
            return f"({shared} and {self.test(tables, 0)} or {self.test(tables, 0)} and {shared})"
        if kind == 6:
            return f"{self.pick('', 'not ')}exists {self.subquery(tables, depth, '{}')}"
        if kind == 7:
            operator = self.pick("in", "not in", "> any", "<= all")
            return f"{self.number(tables)} {operator} {self.subquery(tables, depth, self.pick('{}', '{}', 'min({})'))}"
        return f"{self.number(tables)} {self.pick('<', '=')} {self.scalar(tables, depth)}"

    def scalar(self, tables, depth):
        return self.subquery(tables, depth, self.pick("count({})", "max({})", "sum({}) + 1", "coalesce(min({}), 3)"))

    def subquery(self, outer, depth, output):
        table, alias = self.table(0)
        tests = [self.comparison([alias], outer) for _ in range(self.chance.randrange(3))]
        tests.append(self.test(self.pick([alias], [alias], [alias, *outer]), depth - 1))
        return f"(select {output.format(self.number([alias]))} from {table} where {' and '.join(tests)})"

    def table(self, depth):
        self.aliases += 1
        alias = f"x{self.aliases}"
        name = self.pick("t", "u", "u", "v", "v", "v")
        return f"{f'({self.query(depth - 1)})' if depth > 0 and self.chance.random() < 0.2 else name} {alias}", alias

    def joins(self, depth):
        text, alias = self.table(depth)
        tables, tests = [alias], []
        for _ in range(self.chance.randrange(3)):
            table, alias = self.table(depth)
            kind = self.pick("cross", "inner", "left", "left", "right", "full", "semi", "anti")
            condition = f"{self.pick(*tables)}.{self.pick('a', 'b')} = {alias}.{self.pick('a', 'b')}"
            if kind == "cross":
                text += f" cross join {table}"
                tests.append(condition)
            else:
                more = self.pick("", f" and {self.test([*tables, alias], 0)}")
                text += f" {kind} join {table} on {condition}{more}"
            tables += [] if kind in ("semi", "anti") else [alias]
        tests += [self.test(tables, depth) for _ in range(self.chance.randrange(3))]
        return f"from {text}" + (f" where {' and '.join(tests)}" if tests else ""), tables

    def query(self, depth=2):
        kind = self.chance.randrange(8)
        if kind == 0 and depth > 0:
            operator = self.pick("union", "union all", "except", "except all", "intersect", "intersect all")
            return f"({self.query(depth - 1)}) {operator} ({self.query(depth - 1)})"
        source, tables = self.joins(depth)
        a, b, s = self.number(tables), self.number(tables), f"{self.pick(*tables)}.s"
        if kind in (1, 2):
            keys = self.pick("{}", "{}", "rollup ({})", "cube ({})").format(f"{a}, {s}")
            having = self.pick("", " having count(*) > 1")
            return f"select count(*) as id, {a} as a, max({b}) as b, {s} as s {source} group by {keys}{having}"
        if kind == 3:
            b = f"{self.pick('rank()', f'count({b})')} over (partition by {s} order by {self.number(tables)})"
        if kind == 4 and depth > 0:
            b = f"{self.scalar(tables, depth)}::bigint"
        columns = f"{self.pick(*tables)}.id as id, {a} as a, {b} as b, {s} as s"
        return f"select {self.pick('', '', 'distinct ')}{columns} {source}{self.pick('', '', ' order by all limit 12')}"
