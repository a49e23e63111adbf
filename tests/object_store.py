"""MinIO on loopback, and buckets in it."""

import http.client
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pyarrow.fs
import pytest

ACCESS_KEY = "test-access-key"
SECRET_KEY = "test-secret-key"


@contextmanager
def run_minio(folder):
    """The port of a server."""
    program = shutil.which("minio", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    assert program, "minio is missing from the test environment"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"ROOT_USER": ACCESS_KEY, "ROOT_PASSWORD": SECRET_KEY, "BROWSER": "off", "UPDATE": "off"}
    env = {f"MINIO_{name}": value for name, value in settings.items()} | {"HOME": str(folder)}
    words = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    with subprocess.Popen(words, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until_ready(port)
            yield port
        finally:
            server.kill()


def wait_until_ready(port):
    for _ in range(600):
        try:
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request("GET", "/minio/health/cluster")
            if connection.getresponse().status == 200:
                return
        except OSError:
            pass
        time.sleep(0.1)
    pytest.fail("minio did not start")


class Bucket:
    def __init__(self, port):
        keys = {"access_key": ACCESS_KEY, "secret_key": SECRET_KEY, "region": "us-east-1"}
        self.store = pyarrow.fs.S3FileSystem(
            **keys, endpoint_override=f"http://127.0.0.1:{port}", allow_bucket_creation=True
        )
        self.name = uuid.uuid4().hex
        self.url = f"s3://{self.name}"
        self.store.create_dir(self.name)

    def write(self, key, text):
        """A key that ends in .gz gets its text gzipped."""
        with self.store.open_output_stream(f"{self.name}/{key}") as stream:
            stream.write(text.encode())

    def read(self, key):
        return self.store.open_input_stream(f"{self.name}/{key}").read().decode()

    def objects(self):
        found = self.store.get_file_info(pyarrow.fs.FileSelector(self.name, recursive=True))
        return sorted(item.path.removeprefix(f"{self.name}/") for item in found if item.is_file)
