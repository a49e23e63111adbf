"""Writing files and folders: modes, partitions, compression, and what a failed run leaves."""

import fcntl
import gzip
import os
import re
import resource
import subprocess
from pathlib import Path

import duckdb
import polars
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from cluster import wait_for
from harness import CUTS, PROGRAM

ROWS = "n,k\n1,a\n2,b\n3,a\n"


def job(write, read="in.csv", steps=()):
    return {"datasets": {"result": {"read": read, "steps": list(steps), "write": write}}}


def tree(folder):
    """Everything below a folder, hidden or not, with the bytes of files."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def start(sluice, workflow, *options, name="job.yaml", limits=()):
    def set_limits():
        for kind, most in limits:
            resource.setrlimit(kind, (most, most))

    words = [PROGRAM, "run", sluice.write(name, workflow), *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(words, cwd=sluice.folder, env=sluice.env, preexec_fn=set_limits, **pipes)


@pytest.fixture(autouse=True)
def small_input(sluice):
    sluice.write("in.csv", ROWS)


@pytest.fixture(scope="module")
def many_rows():
    return "n,k\n" + "".join(f"{n},key {n % 10_000}\n" for n in range(300_000))


@pytest.mark.parametrize("options", [[], ["--split-bytes", "300000"], ["--workers", "3", "--split-bytes", "70001"]])
def test_one_large_file_from_many_attempts(sluice, many_rows, options):
    sluice.write("in.csv", many_rows)
    sluice.run(job(["out/a.csv", "out/a.csv.gz", "out/a.csv.zst", "out/a.parquet"]), *options)
    assert sorted(os.listdir(sluice.folder / "out")) == ["a.csv", "a.csv.gz", "a.csv.zst", "a.parquet"]
    assert sluice.read("out/a.csv") == many_rows
    assert gzip.decompress((sluice.folder / "out/a.csv.gz").read_bytes()).decode() == many_rows
    assert pa.input_stream(sluice.folder / "out/a.csv.zst").read().decode() == many_rows
    assert pq.read_table(sluice.folder / "out/a.parquet")["n"].to_pylist() == list(range(300_000))


def test_one_file_from_several_processes(sluice, cluster, many_rows):
    cluster.start_master()
    for name in ["a", "b"]:
        cluster.start_worker(name, threads=2)
    sluice.write("in.csv", many_rows)
    status = cluster.ask("run", sluice.write("job.yaml", job(["out/a.csv", "out/a.parquet"])), "--split-bytes", 100_000)
    assert (status["status"], status["retries"]) == ("succeeded", 0)
    assert sluice.read("out/a.csv") == many_rows
    assert pq.read_table(sluice.folder / "out/a.parquet")["n"].to_pylist() == list(range(300_000))


@pytest.mark.parametrize("write", ["out.csv", "out.csv.gz", "out.parquet", "out.parquet.zst", "parts/", "out.csv/"])
def test_no_rows_still_give_the_columns(sluice, write):
    sluice.run(job(write, steps=[{"filter": "n < 0"}]))
    assert sluice.csv(write.rstrip("/")) == "n,k\n"


def test_no_rows_in_partitions(sluice):
    sluice.run(job({"path": "parts/", "partition_by": "k"}, steps=[{"filter": "n < 0"}]))
    assert sluice.csv("parts") == "n,k\n"


def test_replacing_a_file_keeps_its_permissions_and_follows_a_link(sluice):
    sluice.write("real/data", "old").chmod(0o640)
    (sluice.folder / "link.csv").symlink_to("real/data")
    sluice.run(job("link.csv"))
    assert (sluice.folder / "link.csv").is_symlink()
    assert tree(sluice.folder / "real") == {"data": ROWS.encode()}
    assert (sluice.folder / "real/data").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("write", ["new/deep/a.csv", "new/parts/", "old.csv", "old/"])
def test_a_failed_run_leaves_everything_as_it_was(sluice, write):
    sluice.run(job(["work/old.csv", "work/old/"]))
    before = tree(sluice.folder / "work")
    sluice.fail(job(f"work/{write}", steps=[{"check": {"that": "n < 3", "on_fail": "fail"}}]), "--split-bytes", "4")
    assert tree(sluice.folder / "work") == before


@pytest.mark.parametrize("write", ["out/a.parquet", "out/a.csv", {"path": "out/parts/", "format": "csv"}])
def test_a_write_that_the_disk_refuses_publishes_nothing(sluice, many_rows, write):
    sluice.run(job(write))
    before = tree(sluice.folder / "out")
    sluice.write("in.csv", many_rows)
    process = start(sluice, job(write), limits=[(resource.RLIMIT_FSIZE, 500_000)])
    _, message = process.communicate(timeout=60)
    assert process.returncode == 1, message
    assert "File too large" in message
    assert str(sluice.folder / "out") in message
    assert tree(sluice.folder / "out") == before


@pytest.mark.parametrize(
    ("name", "pack", "unpack"), [("a.csv", bytes, bytes), ("a.csv.gz", gzip.compress, gzip.decompress)]
)
def test_append_to_one_file(sluice, name, pack, unpack):
    workflow = job({"path": name, "mode": "append"})
    sluice.run(workflow)
    sluice.run(workflow)
    assert unpack((sluice.folder / name).read_bytes()).decode() == ROWS + ROWS[4:]
    sluice.write(name, pack(b"n,k\n0,no line end"))
    sluice.run(workflow)
    assert unpack((sluice.folder / name).read_bytes()).decode() == "n,k\n0,no line end\n" + ROWS[4:]
    sluice.write(name, other := pack(b"k,n\nz,0\n"))
    assert "its header is 'k,n'" in sluice.fail(workflow)
    assert (sluice.folder / name).read_bytes() == other


@pytest.mark.parametrize(
    ("write", "words"),
    [
        ({"path": "a.parquet", "mode": "append"}, "append to a folder"),
        ({"path": "a/", "mode": "replace_partitions"}, "needs 'partition_by'"),
        ({"path": "a.csv", "partition_by": "k"}, "end the path with '/'"),
        ({"path": "a/", "partition_by": ["kk"]}, "no column 'kk'"),
        ({"path": "a/", "partition_by": ["n", "k"]}, "leaves none"),
        ({"path": "a.csv.gz", "compression": "zstd"}, "contradicts"),
        ("a.dat", "'format'"),
        ("in.csv/a.csv", "is a file"),
    ],
)
def test_mistakes_say_what_is_wrong(sluice, write, words):
    assert words in sluice.fail(job(write), status=2)


@pytest.mark.parametrize("cuts", CUTS, ids=" ".join)
def test_a_folder_of_parts_keeps_the_order_and_appends(sluice, cuts):
    write = {"path": "parts/", "format": "csv", "compression": "gzip"}
    sluice.run(job(write), *cuts)
    sluice.run(job(write | {"mode": "append"}, steps=[{"derive": {"n": "n + 3"}}]), *cuts)
    assert sluice.csv("parts") == ROWS + "4,a\n5,b\n6,a\n"
    sluice.run(job(write), *cuts)
    assert sluice.csv("parts") == ROWS
    assert (sluice.folder / "parts/_SUCCESS").read_bytes() == b""


@pytest.mark.parametrize("others", [["notes.txt", "k=gone/notes.txt"], ["docs/a.parquet", ".git/HEAD"]])
def test_replacing_a_folder_keeps_what_others_wrote(sluice, others):
    write = {"path": "parts/", "partition_by": ["k"]}
    sluice.run(job(write, steps=[{"derive": {"k": "case when n = 1 then 'gone' else 'empty' end"}}]))
    for name in others:
        sluice.write(f"parts/{name}", "mine")
    sluice.run(job(write))
    assert [sluice.read(f"parts/{name}") for name in others] == ["mine", "mine"]
    assert sluice.csv("parts/k=*/*.parquet", [{"sort": ["n"]}]) == ROWS
    assert not (sluice.folder / "parts/k=empty").exists()


def test_data_that_others_wrote_is_neither_deleted_nor_mixed_in(sluice):
    sluice.write("parts/part-00000.csv", "n,k\n9,z\n")
    assert "part-00000.csv" in sluice.fail(job({"path": "parts/", "format": "csv"}))
    assert tree(sluice.folder / "parts") == {"part-00000.csv": b"n,k\n9,z\n"}


def test_replace_partitions_touches_only_those_with_new_rows(sluice):
    write = {"path": "parts/", "partition_by": "k", "mode": "replace_partitions"}
    sluice.run(job(write))
    sluice.write("in.csv", "n,k\n7,a\n8,c\n")
    sluice.run(job(write))
    assert sluice.csv("parts") == "n,k\n7,a\n2,b\n8,c\n"
    assert "another 'partition_by'" in sluice.fail(job(write | {"partition_by": "n"}))
    assert "another format" in sluice.fail(job(write | {"format": "csv"}))


@pytest.mark.parametrize("cuts", [[], ["--workers", "2", "--split-bytes", "100"]], ids=" ".join)
def test_any_value_survives_as_a_partition(sluice, cuts):
    values = ["n/s", "5%", "%41", "007", "..", ".", "", None, "NULL", "a=b", "a b+c", "ü\n", "../../x", "*", "_x"]
    pq.write_table(pa.table({"n": range(len(values)), "k": values}), sluice.folder / "in.parquet", row_group_size=2)
    sluice.run(job({"path": "parts/", "partition_by": "k"}, "in.parquet"), *cuts)
    sluice.run(job("back.parquet", "parts", [{"sort": ["n"]}]))
    assert pq.read_table(sluice.folder / "back.parquet")["k"].to_pylist() == values
    assert ds.dataset(sluice.folder / "parts", partitioning="hive").to_table().sort_by("n")["k"].to_pylist() == values
    query = f"select k from read_parquet('{sluice.folder}/parts/*/*.parquet', hive_partitioning=true) order by n"
    assert [row[0] for row in duckdb.sql(query).fetchall()] == values


def test_the_text_that_stands_for_null_survives_too(sluice):
    sluice.write("in.csv", rows := "n,k\n1,__HIVE_DEFAULT_PARTITION__\n2,\n")
    sluice.run(job({"path": "parts/", "partition_by": "k"}))
    assert sluice.csv("parts", [{"sort": ["n"]}]) == rows


def test_a_value_too_long_for_a_folder_is_a_bad_row(sluice):
    sluice.write("in.csv", ROWS + "4," + "x" * 300 + "\n")
    workflow = job({"path": "parts/", "partition_by": "k"})
    assert "too long for a folder" in sluice.fail(workflow)
    assert sluice.run(workflow | {"rejects": {"write": "rejects.csv"}})["rejected"] == 1
    assert polars.read_parquet(sluice.folder / "parts").sort("n").write_csv() == ROWS


def test_ten_thousand_partitions_with_little_memory_and_few_descriptors(sluice, many_rows):
    sluice.write("in.csv", many_rows)
    workflow = job({"path": "parts/", "partition_by": "k", "format": "csv"})
    process = start(sluice, workflow, "--memory", "64MB", "--threads", "2", limits=[(resource.RLIMIT_NOFILE, 128)])
    _, message = process.communicate(timeout=120)
    assert process.returncode == 0, message
    assert len(os.listdir(sluice.folder / "parts")) == 10_001
    assert sluice.csv("parts", [{"sort": ["n"]}]) == many_rows


@pytest.mark.parametrize(
    "write", ["one.csv", {"path": "parts/", "format": "csv"}, {"path": "one.csv", "mode": "append"}]
)
def test_runs_that_write_one_target_at_once_are_never_blended(sluice, write):
    runs = []
    for run in range(4):
        workflow = job(write, steps=[{"derive": {"k": f"'run {run}'"}}])
        runs.append(start(sluice, workflow, "--state", f"state{run}", "--split-bytes", "4", name=f"{run}.yaml"))
    assert [(process.communicate(timeout=60), process.returncode)[1] for process in runs] == [0] * 4
    rows = sluice.csv(write if isinstance(write, str) else write["path"]).splitlines()[1:]
    blocks = [rows[first : first + 3] for first in range(0, len(rows), 3)]
    assert len(blocks) == (4 if "mode" in write else 1)
    assert all(block == [f"{n},{block[0][2:]}" for n in (1, 2, 3)] for block in blocks)


def test_an_append_reads_the_old_file_only_when_no_other_run_is_replacing_it(sluice):
    sluice.write("in.csv", ROWS)
    target = sluice.write("out/one.csv", "about,to,be,replaced\n")
    lock = os.open(target.parent, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    run = start(sluice, job({"path": "out/one.csv", "mode": "append"}))
    waiting = re.compile(rf"-> FLOCK +ADVISORY +WRITE +{run.pid} ")
    wait_for(lambda: run.poll() is not None or waiting.search(Path("/proc/locks").read_text()), "the run to wait")
    sluice.write("new.csv", "n,k\n0,z\n").replace(target)
    os.close(lock)
    errors = run.communicate(timeout=60)[1]
    assert run.returncode == 0, errors
    assert sluice.read("out/one.csv") == "n,k\n0,z\n1,a\n2,b\n3,a\n"


def test_rows_beyond_memory_still_make_one_row_group_in_order(sluice, many_rows):
    sluice.write("in.csv", many_rows)
    steps = [{"derive": {"p": "n % 50", "wide": "k || k || k || k"}}]
    sluice.run(job({"path": "parts/", "partition_by": "p"}, steps=steps), "--memory", "64MB", "--threads", "1")
    (part,) = (sluice.folder / "parts/p=7").iterdir()
    file = pq.ParquetFile(part)
    assert file.num_row_groups == 1
    assert file.read()["n"].to_pylist() == list(range(7, 300_000, 50))
