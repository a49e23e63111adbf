"""Small workflows whose right result is known, run whole and with the input cut at many places.

A case in cases/ has `files`, then `read` and `steps` (or whole `datasets`, the last of which is written), and one of
`expect` (the exact CSV written), `rows` (the same, in any order) and `error` (words that the message must hold).
A file is text, or a map with `parts` (text, or [text, times]) and `encoding`.
"""

import json
from pathlib import Path

import pytest
import yaml

CASES = {
    name: case
    for file in sorted((Path(__file__).parent / "cases").glob("*.yaml"))
    for name, case in yaml.load(file.read_text(), yaml.BaseLoader).items()
}


def file_bytes(spec):
    spec = {"parts": [spec]} if isinstance(spec, str) else spec
    text = "".join(part if isinstance(part, str) else part[0] * int(part[1]) for part in spec["parts"])
    return text.encode(spec.get("encoding", "utf-8"))


def workflow(case):
    only = {"read": case.get("read", next(iter(case["files"]))), "steps": case.get("steps", [])}
    datasets = case.get("datasets", {"result": only})
    last = list(datasets)[-1]
    rejects = {"rejects": {"write": "rejects.jsonl", "max": "100%"}} if "rejected" in case else {}
    return {"datasets": datasets | {last: datasets[last] | {"write": "result.csv"}}} | rejects


@pytest.mark.parametrize("name", CASES)
def test_case(sluice, name):
    case = CASES[name]
    size = sum(sluice.write(file, file_bytes(spec)).stat().st_size for file, spec in case["files"].items())
    cuts = [["--workers", 3, "--split-bytes", cut] for cut in ((1, 3, 16) if size < 2000 else [50_000])]
    for options in [[], ["--optimizer", "off"], *cuts]:
        (sluice.folder / "result.csv").unlink(missing_ok=True)
        done = sluice.command("run", sluice.write("job.yaml", workflow(case)), "--json", *options)
        if "error" in case:
            assert done.returncode in (1, 2)
            assert not (sluice.folder / "result.csv").exists()
            message = done.stderr.replace(str(sluice.folder), "").lower()
            assert [word for word in case["error"] if word.lower() not in message] == [], message
            continue
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["rejected"] == int(case.get("rejected", 0))
        if "expect" in case:
            assert sluice.read("result.csv") == case["expect"], options
        else:
            assert sorted(sluice.read("result.csv").split("\n")) == sorted(case["rows"].split("\n")), options
