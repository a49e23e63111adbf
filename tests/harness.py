"""Runs the built program on workflows and files in a test's own folder."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("SLUICE_PROGRAM", ROOT / "build" / "sluice"))
PUBLIC_DATA = Path(os.environ.get("SLUICE_TEST_DATA", ROOT.parent / "shared" / "data"))

# Options under which every result must be the same. The cache would spare the later runs their work.
CUTS = [
    ["--cache", "off", *cut]
    for cut in (
        [],
        ["--optimizer", "off"],
        ["--workers", "3", "--split-bytes", "1"],
        ["--workers", "2", "--split-bytes", "7"],
    )
]


def public_data(name):
    """A folder of public test files; the test is skipped without it."""
    if not (PUBLIC_DATA / name).exists():
        pytest.skip(f"the public data set {name} is not in SLUICE_TEST_DATA")
    return PUBLIC_DATA / name


class Sluice:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"XDG_STATE_HOME": str(folder / ".state"), "AWS_EC2_METADATA_DISABLED": "true"}

    def write(self, name, content):
        """Writes text, bytes, or a dict as YAML, and returns the path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=10**6)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def command(self, *args, timeout=120):
        words = [PROGRAM, *map(str, args)]
        options = {"capture_output": True, "text": True, "errors": "replace"}
        return subprocess.run(words, cwd=self.folder, env=self.env, timeout=timeout, check=False, **options)

    def shell(self, script):
        """Runs lines as they are typed, which must all succeed, and returns what they print."""
        env = self.env | {"PATH": f"{PROGRAM.parent}{os.pathsep}{os.defpath}"}
        words = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(words, cwd=self.folder, env=env, timeout=300, check=False, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stderr}"
        return done.stdout

    def run(self, workflow, *options):
        """Runs a workflow that must succeed, and returns its summary."""
        done = self.command("run", self.write("job.yaml", workflow), "--json", *options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def fail(self, workflow, *options, status=1):
        """Runs a workflow that must fail, and returns its message."""
        done = self.command("run", self.write("job.yaml", workflow), *options)
        assert done.returncode == status, done.stderr
        return done.stderr

    def records(self, read, steps=(), *options):
        """The rows, as dicts, that some steps make of a source."""
        self.run({"datasets": {"result": {"read": read, "steps": list(steps), "write": "out/result.json"}}}, *options)
        return json.loads(self.read("out/result.json"))

    def csv(self, read, steps=(), *options, datasets=None):
        """The CSV text that some steps make of a source."""
        result = {"read": read, "steps": list(steps), "write": "out/result.csv"}
        self.run({"datasets": (datasets or {}) | {"result": result}}, *options)
        return self.read("out/result.csv")
