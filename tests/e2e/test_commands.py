"""The command line itself: help, mistakes, copy, preview and the progress bar."""

import json
import os
import pty
import re
import subprocess

import pytest
from harness import PROGRAM, ROOT


def commands():
    text = subprocess.run([PROGRAM, "--help"], capture_output=True, text=True, check=True).stdout
    return re.findall(r"^  ([a-z]+) ", text.split("SUBCOMMANDS:")[1], re.MULTILINE)


def test_every_command_has_help_and_is_in_the_manual(sluice):
    assert {"run", "check", "explain", "preview", "copy"} < set(commands())
    manual = (ROOT / "docs/commands.md").read_text()
    for command in commands():
        done = sluice.command(command, "--help")
        assert done.returncode == 0
        assert f"sluice {command}" in done.stdout
        assert f"`{command}" in manual
    assert re.fullmatch(r"sluice \d+\.\d+\.\d+\n", sluice.command("--version").stdout)


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["rnu"], "did you mean 'run'"),
        (["run", "job.yaml", "--wokers", "2"], "did you mean '--workers'"),
        (["run", "job.yaml", "--memory", "lots"], "2GB"),
        (["run", "job.yaml", "--optimizer", "of"], "did you mean 'off'"),
        (["run", "job.yaml", "-p", "day"], "NAME=VALUE"),
        (["run", "job.yaml", "--detach"], "--master"),
        (["run", "job.yaml", "--master", "127.0.0.1:1"], "--key"),
        (["run", "absent.yaml"], "absent.yaml"),
        (["copy", "absent.csv", "out.csv"], "sluice copy: there is no file"),
        (["copy", "a.csv", "b.csv", "postgresql://etl:secret@127.0.0.1:1/d#t"], "etl:******@127.0.0.1:1/d#t'; a glob"),
        (["copy", "a.csv", "sqlite:d.db"], "name the table after the database"),
        (["preview", "job.yaml"], "sluice preview job.yaml DATASET"),
    ],
)
def test_a_mistake_in_the_command_says_what_to_type(sluice, words, hint):
    sluice.write("job.yaml", "datasets: {}")
    done = sluice.command(*words)
    assert done.returncode == 2
    assert hint in done.stderr


def test_copy_takes_any_name_and_any_option(sluice):
    name = "a: ${b} #'c'.csv"
    sluice.write(name, "x;n\n007;1\n008;two\n")
    done = sluice.command(
        "copy", name, "out.jsonl", "--read", "delimiter=;", "--read", "columns={n: int}", "--rejects", "bad.csv"
    )
    assert done.returncode == 0, done.stderr
    assert sluice.read("out.jsonl") == '{"x":"007","n":1}\n'
    assert "008;two" in sluice.read("bad.csv")


def test_preview_shows_types_keeps_data_from_the_terminal_and_writes_nothing(sluice):
    sluice.write("in.csv", "n,s\n1,\x1b[2J\nx,b\n2,c\n3,d\n")
    read = {"path": "in.csv", "columns": {"n": "int"}}
    sluice.write("job.yaml", {"datasets": {"a": {"read": read, "write": "out.csv"}}, "rejects": {"write": "bad.csv"}})
    done = sluice.command("preview", "job.yaml", "a", "--rows", 2)
    assert [line.split() for line in done.stdout.splitlines()] == [
        ["n", "s"],
        ["int", "text"],
        ["---", "-------"],
        ["1", "\\x1b[2J"],
        ["2", "c"],
    ]
    assert "1 row would be rejected" in done.stderr
    rows = sluice.command("preview", "job.yaml", "a", "--json").stdout.splitlines()
    assert [json.loads(row)["n"] for row in rows] == [1, 2, 3]
    assert sorted(path.name for path in sluice.folder.iterdir()) == [".state", "in.csv", "job.yaml"]


def test_preview_takes_a_source_and_counts_its_bad_rows(sluice):
    sluice.write("in.csv", "n;s\n1;a\n2;b;c\n-;d\n")
    done = sluice.command("preview", "in.csv", "--read", "nulls=-", "--json")
    assert done.stdout == '{"n":1,"s":"a"}\n{"n":null,"s":"d"}\n'
    assert 'delimiter ";"' in done.stderr and "1 row would be rejected" in done.stderr
    assert sorted(path.name for path in sluice.folder.iterdir()) == [".state", "in.csv"]


def test_rejects_on_the_command_line_serve_a_script_and_replace_those_of_a_workflow(sluice):
    sluice.write("jobs/in.csv", "n\n2\n0\n")
    sluice.write("jobs/job.sql", "copy (select 6 // n as q from 'in.csv') to 'out.csv'")
    assert "--rejects FILE" in sluice.command("run", "jobs/job.sql").stderr
    sluice.shell("sluice run jobs/job.sql --rejects '${bad}.jsonl'")
    assert sluice.read("jobs/out.csv") == "q\n3\n"
    assert json.loads(sluice.read("${bad}.jsonl"))["line"] == 3

    datasets = {"a": {"read": "jobs/in.csv", "steps": [{"check": "n > 0"}], "write": "out.csv"}}
    sluice.fail({"datasets": datasets, "rejects": {"write": "own.csv", "max": 0}}, "--rejects", "given.jsonl")
    sluice.run({"datasets": datasets, "rejects": "own.csv"}, "--rejects", "given.jsonl")
    assert json.loads(sluice.read("given.jsonl"))["raw"] == "0"
    assert not (sluice.folder / "own.csv").exists()


def test_connections_come_from_a_file(sluice):
    sluice.write("in.csv", "n\n1\n")
    sluice.write("connections.yaml", {"db": "sqlite:${env:PLACE}"})
    sluice.env["PLACE"] = "shop.db"
    sluice.run(
        {"datasets": {"a": {"read": "in.csv", "write": {"connection": "db", "table": "t"}}}},
        "--connections",
        "connections.yaml",
    )
    assert sluice.command("copy", "sqlite:shop.db#t", "out.csv").returncode == 0
    assert sluice.read("out.csv") == "n\n1\n"


def test_a_terminal_gets_a_progress_bar(sluice, cluster):
    cluster.start_master()
    sluice.write("in.csv", "n\n1\n")
    reader, terminal = pty.openpty()
    with subprocess.Popen(cluster.client_words("copy", "in.csv", "out.csv"), cwd=sluice.folder, stderr=terminal) as run:
        shown = b""
        while b"Waiting for workers" not in shown:
            shown += os.read(reader, 1000)
        cluster.start_worker("one")
    os.close(terminal)
    os.close(reader)
    assert run.returncode == 0
    assert re.search(rb"\[ +\] +0%", shown)


def test_many_rejects_are_all_kept_in_order_up_to_the_limit(sluice):
    sluice.write("in.csv", "n\n" + "".join(f"{'x' if i % 2 else ''}{i}\n" for i in range(20_000)))
    datasets = {"a": {"read": {"path": "in.csv", "columns": {"n": "int"}}, "write": "out.csv"}}
    assert "in.csv:3" in sluice.fail({"datasets": datasets, "rejects": {"write": "bad.jsonl", "max": "49%"}})
    assert not (sluice.folder / "bad.jsonl").exists()
    sluice.run(
        {"datasets": datasets, "rejects": {"write": "bad.jsonl", "max": "50%"}}, "--workers", 3, "--split-bytes", 30_000
    )
    rejects = [json.loads(line) for line in sluice.read("bad.jsonl").splitlines()]
    assert [(row["line"], row["raw"]) for row in rejects] == [(i + 2, f"x{i}") for i in range(1, 20_000, 2)]


def test_a_join_is_planned_again_when_its_broadcast_side_turns_out_large(sluice):
    sluice.write("keys.csv", "k\n" + "".join(f"{i}\n" for i in range(30_000)))
    sluice.write("in.csv", "k\n5\n")
    wide = {
        "read": "keys.csv",
        "steps": [{"derive": {"s": "repeat('x', 2000) || k"}}, {"together": [{"dedupe": {"key": ["s"]}}]}],
    }
    steps = [{"lookup": {"with": "wide", "on": ["k"], "columns": ["s"]}}, {"derive": {"s": "right(s, 2)"}}]
    summary = sluice.run(
        {"datasets": {"wide": wide, "a": {"read": "in.csv", "steps": steps, "write": "out.csv"}}}, "--memory", "100MB"
    )
    assert any("too large to broadcast" in note for note in summary["notes"])
    assert sluice.read("out.csv") == "k,s\n5,x5\n"
