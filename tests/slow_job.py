"""A job that takes long enough to be disturbed, with its answer worked out in Python."""

import functools
import hashlib

ROWS = 40_000
KEYS = 10_007
ROUNDS = 12


@functools.cache
def digest(number):
    text = str(number)
    for _ in range(ROUNDS):
        text = hashlib.md5(text.encode()).hexdigest()
    return text


class SlowJob:
    """With `shuffles`, it keeps the last row of each key; otherwise every row. A quoted line end is in each."""

    def __init__(self, sluice, shuffles=False, name="job", target="out/result.csv"):
        self.sluice = sluice
        self.shuffles = shuffles
        self.target = sluice.folder / target
        rows = "".join(f'{number},{number % KEYS},"a\n{"x" * 200}"\n' for number in range(ROWS))
        self.source = sluice.write(f"{name}.csv", "id,key,text\n" + rows)
        steps = [{"derive": {"digest": "md5(" * ROUNDS + "cast(id as text)" + ")" * ROUNDS}}]
        if shuffles:
            steps.append({"dedupe": {"key": ["key"], "order_by": ["id desc", "digest"]}})
            steps.append({"derive": {"again": "md5(" * 4 * ROUNDS + "digest" + ")" * 4 * ROUNDS}})
            steps.append({"filter": "again <> digest"})
        steps.append({"select": ["id", "digest"]})
        dataset = {"read": self.source.name, "steps": steps, "write": target}
        self.path = sluice.write(f"{name}.yaml", {"datasets": {"result": dataset}})

    def check(self, status):
        """The job has succeeded with exactly the right rows, and left nothing beside them."""
        assert status["status"] == "succeeded", status
        header, *lines = self.target.read_text().splitlines()
        if self.shuffles:
            lines.sort(key=lambda line: int(line.split(",")[0]))
        first = ROWS - KEYS if self.shuffles else 0
        assert header == "id,digest"
        assert lines == [f"{number},{digest(number)}" for number in range(first, ROWS)]
        assert status["targets"] == {"result": len(lines)}
        assert self.leftovers() == []

    def write_old_target(self):
        self.sluice.write(self.target, "old\n")

    def check_untouched(self):
        assert self.target.read_text() == "old\n"
        assert self.leftovers() == []

    def leftovers(self):
        return [path.name for path in self.target.parent.iterdir() if path != self.target]


def many_targets(sluice, count=60):
    """A workflow whose commit takes long enough to be cut short. It appends, so that a repeat would show."""
    sluice.write("row.csv", "a\n1\n")
    targets = [sluice.write(f"many/{number}.csv", "a\n0\n") for number in range(count)]
    writes = [{"path": str(path), "mode": "append"} for path in targets]
    return sluice.write("many.yaml", {"datasets": {"rows": {"read": "row.csv", "write": writes}}}), targets
