"""For the tests of HTTP ports, and of the programs that use them."""

import os
import re
import socket
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from cluster import wait_for


def tool(name):
    """A program of tests/environments/ops.yml; the test is skipped without it."""
    if "SLUICE_OPS_TOOLS" not in os.environ:
        pytest.skip(f"scripts/test installs {name}")
    return Path(os.environ["SLUICE_OPS_TOOLS"]) / "bin" / name


def output_of(*words, **options):
    """Of a program that must succeed."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=120, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def get(url, token=None, tls=None):
    """The status and the text; the status is None if nothing answers."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    try:
        with opener.open(request, timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()
    except OSError as problem:
        return None, str(problem)


def wait_for_status(url, status=200, **options):
    wait_for(lambda: get(url, **options)[0] == status, f"{status} from {url}", pause=0.05)


def url_of(server):
    return wait_for(lambda: re.search(r"serving (https?://[\d.:]+)", server.log()), "the HTTP port")[1]


def metrics_of(server):
    status, text = get(url_of(server) + "/metrics")
    assert status == 200
    lines = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {series: float(value) for series, value in lines}


def make_certificate(folder):
    """Self-signed, for 127.0.0.1. Returns its file and that of its key."""
    certificate, key = folder / "tls.crt", folder / "tls.key"
    names = ["-subj", "/CN=sluice", "-addext", "subjectAltName=IP:127.0.0.1"]
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-noenc"]
    output_of(tool("openssl"), "req", "-x509", *kind, *names, "-out", certificate, "-keyout", key)
    return certificate, key
