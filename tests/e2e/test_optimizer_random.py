"""Random workflows give the same targets and rejects under every optimiser, and the same as DuckDB."""

import csv
import json
import os
from collections import Counter

import duckdb
import pytest
from e2e.random_workflows import RandomWorkflow
from harness import Sluice

FIRST_SEED = int(os.environ.get("SLUICE_FIRST_SEED", "0"))
WORKFLOWS = int(os.environ.get("SLUICE_RANDOM_WORKFLOWS", "60"))
CHECKS = {"check", "not_null", "unique", "foreign_key"}


def outcome(sluice, generated, mode):
    """Each target's rows and the rows that checks rejected; None if the run fails on a bad row."""
    done = sluice.command("run", "job.yaml", "--optimizer", mode, "--max-states", 1000, "--state", f"state-{mode}")
    assert done.returncode in (0, 1), done.stderr
    if done.returncode == 1:
        assert mode == "off", done.stderr
        assert not generated.keeps_rejects, done.stderr
        return None
    targets = {}
    for name in generated.targets:
        _, *rows = csv.reader(sluice.read(f"out/{name}.csv").splitlines())
        targets[name] = Counter(tuple(row or [""]) for row in rows)
    lines = sluice.read("out/rejects.jsonl").splitlines() if generated.keeps_rejects else []
    rejects = [row for row in map(json.loads, lines) if row["step"] in CHECKS]
    return targets, Counter(
        tuple(row.get(key) for key in ("dataset", "step", "reason", "file", "line")) for row in rejects
    )


def oracle(database, generated):
    targets = {}
    for name, dataset in generated.targets.items():
        rows = database.sql(f"select {', '.join(dataset.columns)} from ({dataset.sql})").fetchall()
        targets[name] = Counter(tuple("" if value is None else str(value) for value in row) for row in rows)
    return targets, sum(database.sql(query).fetchone()[0] for query in generated.check_queries)


def test_every_optimizer_gives_the_result_as_written(tmp_path):
    database = duckdb.connect(config={"threads": 1})
    database.execute("pragma disable_optimizer")
    fired = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + WORKFLOWS):
        generated = RandomWorkflow(seed)
        sluice = Sluice(tmp_path / str(seed))
        for name, content in (generated.files | {"job.yaml": generated.workflow()}).items():
            sluice.write(name, content)
        try:
            if (written := outcome(sluice, generated, "off")) is None:
                continue
            targets, rejected = oracle(database, generated)
            assert written[0] == targets
            assert written[1].total() == rejected
            plan = json.loads(sluice.command("explain", "job.yaml", "--json").stdout)
            assert plan["cost"] <= plan["cost_as_written"]
            fired.update({transition["kind"] for transition in plan["transitions"]} | {"compared"})
            for mode in ("heuristic", "exhaustive"):
                assert outcome(sluice, generated, mode) == written, mode
        except AssertionError as error:
            pytest.fail(f"seed {seed}, in {sluice.folder}: {error}")
    print(fired)
    assert fired["compared"] > WORKFLOWS * 0.8
    assert set(fired) == {"SWA", "FAC", "DIS", "MER", "SPL", "compared"}
