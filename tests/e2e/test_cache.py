"""The cache: what it keeps, that it is never stale, and that a job cannot tell it from computing."""

import contextlib
import json
import os
import sqlite3
import time
from collections import Counter

import pytest
from cluster import wait_for
from e2e.random_workflows import RandomWorkflow
from harness import Sluice

ROWS = 60_000
SUMMED = [
    {"derive": {"digest": "md5(name)"}},
    {"aggregate": {"by": ["team"], "values": {"least": "min(digest)", "total": "sum(amount)"}}},
    {"sort": ["team"]},
]
# Costly to compute, so that it is worth keeping on any machine.
HASHED = [{"derive": {"name": "left(sha256(sha256(name)), 4)"}}]


def people(first=0):
    return "id,name,team,amount\n" + "".join(f"{n},name {n},{n % 7},{(first + n) % 10}\n" for n in range(ROWS))


def job(steps, read="people.csv", **top):
    return {"datasets": {"result": {"read": read, "steps": steps, "write": "out/result.csv"}}} | top


def entries(sluice, *options):
    done = sluice.command("cache", "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def cached_bytes(folder):
    return sum(path.stat().st_size for path in folder.glob("**/cache/*"))


def warm(sluice, workflow, *options):
    """Runs until the cache is used, and returns that run's summary. Every run must write the same."""
    written = set()
    for _ in range(8):
        summary = sluice.run(workflow, *options)
        written.add(sluice.read("out/result.csv"))
        if summary["cache_hits"] > 0:
            assert len(written) == 1
            return summary
    pytest.fail("the cache was never used")


@pytest.fixture(autouse=True)
def people_file(sluice):
    sluice.write("people.csv", people() + ",,,\n")


def test_rows_are_kept_at_their_third_use_and_can_be_cleared(sluice):
    first = sluice.run(job(SUMMED))
    expected = sluice.read("out/result.csv")
    sluice.run(job(SUMMED))
    assert entries(sluice) == []
    assert sluice.run(job(SUMMED))["cache_hits"] == 0
    fourth = sluice.run(job(SUMMED))
    assert fourth["cache_hits"] == 1 and sluice.read("out/result.csv") == expected
    assert first["counters"] == {"empty rows skipped": 1}
    for key in ("rows_read", "counters", "targets"):
        assert fourth[key] == first[key]
    assert sluice.run(job(SUMMED), "--cache", "off")["cache_hits"] == 0

    best = max(entries(sluice), key=lambda entry: entry["hits"])
    assert (best["dataset"], best["uses"], best["hits"]) == ("result", 4, 1)
    assert best["gain_seconds"] > 0 and best["rows"] < ROWS
    assert best["entry"] in sluice.command("cache").stdout
    assert sluice.command("cache", "clear").returncode == 0
    assert entries(sluice) == [] and cached_bytes(sluice.folder) == 0
    assert sluice.run(job(SUMMED))["cache_hits"] == 0


def test_a_file_rewritten_with_the_same_size_and_time_misses(sluice):
    warm(sluice, job(SUMMED))
    before = sluice.read("out/result.csv")
    status = (sluice.folder / "people.csv").stat()
    path = sluice.write("people.csv", people(first=1) + ",,,\n")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (path.stat().st_size, path.stat().st_ino) == (status.st_size, status.st_ino)
    assert sluice.run(job(SUMMED))["cache_hits"] == 0
    assert sluice.read("out/result.csv") != before
    assert entries(sluice) == [] and cached_bytes(sluice.folder) == 0


def test_a_new_file_under_a_glob_misses(sluice):
    assert warm(sluice, job(SUMMED, "people*.csv"))["rows_read"] == ROWS
    sluice.write("people2.csv", people())
    assert sluice.run(job(SUMMED, "people*.csv"))["rows_read"] == 2 * ROWS


@pytest.mark.parametrize("value", ["random()", "now()"])
def test_values_that_change_are_computed_anew(sluice, value):
    steps = [*HASHED, {"derive": {"v": value}}, {"aggregate": {"values": {"n": "min(name)", "v": "first(v)"}}}]
    assert len({sluice.csv("people.csv", steps) for _ in range(6)}) == 6


def xml_people(sluice, odd_amount="5"):
    """A source that is slow to parse."""
    amounts = [odd_amount if n == 9000 else n % 10 for n in range(ROWS // 4)]
    rows = "".join(f"<p><id>{n}</id><name>n{n}</name><amount>{a}</amount></p>\n" for n, a in enumerate(amounts))
    sluice.write("people.xml", f"<all>\n{rows}</all>")
    return {"path": "people.xml", "record": "p", "columns": {"amount": "int"}}


def greatest(column):
    return [{"aggregate": {"values": {"most": f"max({column})"}}}]


def test_a_source_is_kept_with_the_columns_of_all_its_uses(sluice):
    read = xml_people(sluice)
    for column in ("id", "name", "amount"):
        assert sluice.run(job(greatest(column), read))["cache_hits"] == 0
    assert [(entry["rows"], entry["step"].split()[0]) for entry in entries(sluice)] == [(ROWS // 4, "read")]
    checked = job([{"check": "id <> 9000"}, {"filter": "amount > 8"}], read, rejects={"write": "out/rejects.csv"})
    results = []
    for mode, hits in (("on", 1), ("off", 0)):
        assert sluice.run(checked, "--cache", mode, "--split-bytes", "2")["cache_hits"] == hits
        results.append((sluice.read("out/result.csv"), sluice.read("out/rejects.csv")))
    assert results[0] == results[1] and ",9002," in results[0][1]


def test_a_bad_value_that_a_job_skips_neither_fails_it_nor_is_kept(sluice):
    read = xml_people(sluice, odd_amount="many")
    for limit in range(10, 16):
        assert sluice.csv(read, [{"filter": f"id < {limit}"}, *greatest("amount")]) == "most\n9\n"
    assert "many" in sluice.fail(job(greatest("amount"), read))


def test_checks_reject_the_same_rows_in_every_run(sluice):
    workflow = job([{"check": "id % 20000 <> 1"}, *SUMMED], rejects={"write": "out/rejects.csv"})
    for _ in range(6):
        assert sluice.run(workflow)["rejected"] == 3
        assert sluice.read("out/rejects.csv").count("people.csv") == 3


@pytest.mark.parametrize("damage", ["flipped", "cut", "removed"])
def test_a_damaged_entry_is_computed_again(sluice, damage):
    warm(sluice, job(SUMMED))
    expected = sluice.read("out/result.csv")
    for path in sluice.folder.glob("**/cache/*"):
        content = path.read_bytes()
        path.unlink()
        if damage != "removed":
            path.write_bytes(content[:40] if damage == "cut" else content[:40] + b"\x7f" + content[41:])
    summary = sluice.run(job(SUMMED))
    assert "started over without some cached rows" in summary["notes"][0]
    assert sluice.read("out/result.csv") == expected


@pytest.mark.parametrize("mode", ["on", "lru"])
def test_the_folder_stays_within_its_size(sluice, mode):
    sizes = []
    for width in [3] * 4 + [4] * 6:
        steps = [{"derive": {"name": f"left(sha256(sha256(name)), {width})"}}, {"select": ["name"]}]
        summary = sluice.run(job(steps), "--cache", mode, "--cache-size", "900KB")
        sizes.append(cached_bytes(sluice.folder))
    assert 0 < max(sizes) <= 900_000
    assert summary["cache_hits"] == 1 or mode == "on"


def test_a_table_is_cached_only_by_a_view_with_a_max_age(sluice):
    def execute(statement):
        with contextlib.closing(sqlite3.connect(sluice.folder / "shop.db")) as database, database:
            database.execute(statement)

    def heads(view):
        summary = sluice.run({"datasets": {"result": {"view": view, "write": "out/result.csv"}}})
        return int(sluice.read("out/result.csv").split()[1]), summary["cache_hits"]

    execute(
        f"create table t as with recursive c(n) as (values(1) union select n + 1 from c limit {ROWS}) select n from c"
    )
    view = {"connections": {"shop": "sqlite:shop.db"}, "read": {"connection": "shop", "table": "t"}}
    view["steps"] = [{"aggregate": {"values": {"heads": "count(n)"}}}]
    for name, age in {"live": {}, "hourly": {"max_age": "1h"}, "brief": {"max_age": "1s"}}.items():
        assert sluice.command("views", "add", sluice.write(f"{name}.yaml", view | age)).returncode == 0
        assert [heads(name)[0] for _ in range(4)] == [ROWS] * 4
    execute("delete from t where n > 5")
    time.sleep(1)
    assert [heads(name) for name in ("live", "hourly", "brief")] == [(5, 0), (ROWS, 1), (5, 0)]
    refused = sluice.command("views", "add", sluice.write("odd.yaml", view | {"max_age": "soon"}))
    assert refused.returncode == 2 and "'max_age' takes a time" in refused.stderr


def test_random_workflows_give_the_same_files_from_the_cache(tmp_path):
    """Keeping by recency fills every spot that can be, however small."""
    first, count = int(os.environ.get("SLUICE_FIRST_SEED", "0")), int(os.environ.get("SLUICE_RANDOM_WORKFLOWS", "30"))
    totals = Counter()
    for seed in range(first, first + count):
        generated = RandomWorkflow(seed)
        sluice = Sluice(tmp_path / str(seed))
        for name, content in (generated.files | {"job.yaml": generated.workflow()}).items():
            sluice.write(name, content)
        outcomes = []
        for _ in range(5):
            done = sluice.command("run", "job.yaml", "--cache", "lru", "--json")
            summary = json.loads(done.stdout)
            files = {path.name: sorted(path.read_text().splitlines()) for path in sluice.folder.glob("out/*")}
            outcomes.append((done.returncode, files, summary["rejected"]))
        assert outcomes[4] == outcomes[3] == outcomes[2], f"seed {seed}, in {sluice.folder}"
        totals.update(hits=summary["cache_hits"], cached=summary["cache_hits"] > 0)
    assert totals["cached"] > count / 2 and totals["hits"] > count


def warm_cluster(sluice, cluster, *names):
    cluster.start_master("--lease", "5")
    for name in names:
        cluster.start_worker(name)
    options = ["--master", cluster.address, "--key", cluster.state / "admin.key"]
    warm(sluice, job(HASHED), *options)
    return options, sluice.read("out/result.csv")


def test_tasks_go_to_the_holder_and_others_fetch_from_it(sluice, cluster):
    options, expected = warm_cluster(sluice, cluster, "holder")
    cluster.start_worker("other", threads=2)
    summary = sluice.run(job(HASHED), *options, "--split-bytes", "1")
    assert summary["cache_hits"] == 1 and summary["notes"] == [] and sluice.read("out/result.csv") == expected
    timeline = cluster.ask("status", summary["job"])["timeline"]
    assert timeline[0]["worker"] == "holder"
    assert {span["worker"] for span in timeline} == {"holder", "other"}

    cluster.master.kill()
    cluster.start_master()
    wait_for(lambda: len(cluster.ask("workers")) == 2, "the workers")
    assert sluice.run(job(HASHED), *options)["cache_hits"] == 1
    assert cached_bytes(cluster.scratch) > 0
    assert cluster.command("cache", "clear").returncode == 0
    wait_for(lambda: not list(cluster.scratch.glob("*/cache/*")), "the workers to remove their files")


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_a_holder_that_does_not_answer_is_not_waited_for(sluice, cluster, fault):
    options, expected = warm_cluster(sluice, cluster, "holder")
    cluster.start_worker("other")
    cluster.workers["holder"].kill() if fault == "killed" else cluster.workers["holder"].set_speed(0)
    summary = sluice.run(job(HASHED), *options)
    assert summary["cache_hits"] == 0 and sluice.read("out/result.csv") == expected
    assert sluice.run(job(HASHED), *options)["cache_hits"] == 1


def test_cached_rows_obey_grants_and_levels(sluice, cluster):
    options, _ = warm_cluster(sluice, cluster, "holder")
    view = sluice.write("secret.yaml", {"level": 2, "read": "people.csv", "steps": HASHED})
    assert cluster.command("views", "add", view).returncode == 0
    of_view = {"datasets": {"result": {"view": "secret", "write": "out/result.csv"}}}
    warm(sluice, of_view, *options)
    assert cluster.command("users", "add", "ana", "--level", "1", "--write", sluice.folder / "out").returncode == 0
    as_ana = ["--master", cluster.address, "--key", "ana.key"]
    assert "people.csv" in sluice.fail(job(HASHED), *as_ana, status=2)
    assert "secret" in sluice.fail(of_view, *as_ana, status=2)
    for words in (["cache"], ["cache", "clear"]):
        assert "not allowed" in sluice.command(*words, *as_ana).stderr
    assert entries(sluice, *options)
