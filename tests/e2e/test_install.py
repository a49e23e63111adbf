"""What `cmake --install` leaves: a program that needs no checkout, its completion, and the JSON Schema."""

import json
import os
import re
import subprocess

import pytest
import yaml
from harness import PROGRAM, ROOT
from web import output_of, tool


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after the installation, as a package is."""
    folder = tmp_path_factory.mktemp("install")
    cmake = re.search(r"^CMAKE_COMMAND:INTERNAL=(.*)", (PROGRAM.parent / "CMakeCache.txt").read_text(), re.M)[1]
    output_of(cmake, "--install", PROGRAM.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_installed_program_runs_an_example_and_loads_nothing_of_the_checkout(sluice, prefix):
    sales = prefix / "share/sluice/workflows/sales"
    options = {"cwd": sluice.folder, "env": sluice.env}
    output_of(prefix / "bin/sluice", "run", sales / "sales.yaml", "-p", f"out={sluice.folder}", **options)
    assert sluice.read("revenue.csv") == (sales / "expected/revenue.csv").read_text()
    output_of(prefix / "bin/sluice", "copy", "revenue.csv", "through_a_module.arrow", **options)
    files = list((prefix / "libexec/sluice").iterdir())
    assert {file.name for file in files} == {"sluice"} | {module.name for module in PROGRAM.parent.glob("*.so")}
    libraries = output_of("ldd", *files, env={"PATH": os.environ["PATH"]})
    assert "not found" not in libraries and f"{ROOT}/" not in libraries


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("sluice wor", ["worker", "workers"]),
        ("sluice run job.yaml --me", ["--memory"]),
        ("sluice run --optimizer e", ["exhaustive"]),
        ("sluice run --json --rep", ["--report"]),
        ("sluice completion f", ["fish"]),
        ("sluice run --state ", []),
        ("sluice run data/-", []),
    ],
)
def test_completion(prefix, line, offers):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _sluice; echo "${COMPREPLY[@]}"'
    file = prefix / "share/bash-completion/completions/sluice"
    assert sorted(output_of("bash", "-c", script, file, *line.split(" ")).split()) == offers


def refused_by_schema(prefix, files):
    schema = prefix / "share/sluice/workflow.schema.json"
    words = [tool("check-jsonschema"), "--schemafile", schema, "--output-format", "json", *files]
    outcome = json.loads(subprocess.run(words, capture_output=True, check=False).stdout)
    assert not outcome.get("parse_errors")
    return {error["filename"]: error["message"] for error in outcome["errors"]}


def test_the_schema_takes_real_workflows(prefix):
    files = [*ROOT.glob("workflows/*/*.yaml"), *ROOT.glob("bench/jobs/*.yaml")]
    workflows = [file for file in files if "\ndatasets:" in "\n" + file.read_text()]
    assert workflows and refused_by_schema(prefix, workflows) == {}


def test_the_schema_finds_mistakes(sluice, prefix):
    datasets = [
        {"raed": "a.csv"},
        {"read": {"path": "a.csv", "delimeter": ";"}},
        {"read": {"connection": "shop", "table": "a", "delimiter": ";"}},
        {"from": "b", "steps": [{"fitler": "a"}]},
        {"from": "b", "steps": [{"together": [{"join": {"with": "c"}}]}]},
        {"from": "b", "write": [{"path": "a.csv", "mode": "upsert"}]},
    ]
    files = [str(sluice.write(f"{number}.yaml", {"datasets": {"a": item}})) for number, item in enumerate(datasets)]
    assert sorted(refused_by_schema(prefix, files)) == files


def test_the_recipe_and_the_chart_follow_the_build(sluice):
    recipe = yaml.safe_load((ROOT / "packaging/recipe.yaml").read_text())
    named = {item.replace(" ", "=").removesuffix(".*") for items in recipe["requirements"].values() for item in items}
    assert set(yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]) - named == {
        "ccache=4",
        "gtest=1.17",
    }
    chart = yaml.safe_load((ROOT / "deploy/helm/sluice/Chart.yaml").read_text())
    assert recipe["package"]["version"] == chart["appVersion"] == sluice.command("--version").stdout.split()[1]
