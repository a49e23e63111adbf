"""S3 sources and targets, against MinIO on loopback and through a proxy there that injects faults."""

import http.client
import http.server
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
from object_store import ACCESS_KEY, SECRET_KEY

ROWS = "n,k\n1,a\n2,b/c\n3,a\n"


def job(read, write, steps=()):
    return {"datasets": {"result": {"read": read, "steps": list(steps), "write": write}}}


class FaultyProxy(http.server.BaseHTTPRequestHandler):
    """Passes requests on, except where the server's `choose` names a fault."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        """As it was sent, with the framing of any chunks."""
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces, size = [], None
        while size != 0:
            line = self.rfile.readline()
            size = int(line, 16)
            pieces += [line, self.rfile.read(size + 2)]
        return b"".join(pieces)

    def relay(self):
        body = self.read_body()
        with self.server.lock:
            fault = self.server.choose(self.command, self.path)
        if fault == "busy":
            return self.reply(503, [], b"<Error><Code>SlowDown</Code></Error>")
        if fault != "reset":
            upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            content = answer.read()
        if fault in ("reset", "lose reply"):
            self.close_connection = True
            return None
        return self.reply(answer.status, answer.getheaders(), content)

    def reply(self, status, headers, content):
        self.send_response_only(status)
        headers = {name: value for name, value in headers if name != "Transfer-Encoding"}
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay


@pytest.fixture
def proxy(sluice, bucket, minio):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), FaultyProxy) as server:
        server.upstream, server.lock = minio, threading.Lock()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        sluice.env["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


def long_rows(count, letter="x"):
    return "n,s\n" + "".join(f'{n},"{letter * 990}\n{n}"\n' for n in range(count))


def test_one_object_in_ranges(sluice, bucket):
    bucket.write("in/a b.csv", rows := long_rows(3000))
    targets = [f"{bucket.url}/out/a.csv", f"{bucket.url}/a.parquet"]
    sluice.run(job(f"{bucket.url}/in/a b.csv", targets), "--split-bytes", "700001")
    assert bucket.objects() == ["a.parquet", "in/a b.csv", "out/a.csv"]
    assert bucket.read("out/a.csv") == rows
    assert pq.read_table(f"{bucket.name}/a.parquet", filesystem=bucket.store)["n"].to_pylist() == list(range(3000))
    assert sluice.csv(f"{bucket.url}/*.parquet") == rows


def test_a_partitioned_folder_in_each_mode(sluice, bucket):
    write = {"path": f"{bucket.url}/parts/", "partition_by": "k"}
    bucket.write("parts/notes.txt", "mine")
    sluice.write("in.csv", ROWS)
    sluice.write("more.csv", "n,k\n4,a\n")
    for read, mode, rows in [
        ("in.csv", "replace", ROWS),
        ("more.csv", "append", ROWS + "4,a\n"),
        ("more.csv", "replace_partitions", "n,k\n2,b/c\n4,a\n"),
        ("more.csv", "replace", "n,k\n4,a\n"),
    ]:
        sluice.run(job(read, write | {"mode": mode}))
        assert sluice.csv(f"{bucket.url}/parts", [{"sort": ["n"]}]) == rows
    assert [key for key in bucket.objects() if "/k=a/" not in key] == ["parts/_SUCCESS", "parts/notes.txt"]


def test_a_failed_run_leaves_no_objects(sluice, bucket):
    sluice.write("in.csv", ROWS)
    check = {"check": {"that": "n < 3", "on_fail": "fail"}}
    sluice.fail(job("in.csv", [f"{bucket.url}/a.csv", f"{bucket.url}/parts/"], [check]), "--split-bytes", "4")
    assert bucket.objects() == []


def test_rejects_can_go_to_s3(sluice, bucket):
    sluice.write("in.csv", "n\n" + "".join(f"{n}\n" for n in range(20_000)))
    rejects = {"write": f"{bucket.url}/rejects.csv", "max": "100%"}
    assert sluice.run(job("in.csv", "out.csv", [{"check": "n = 0"}]) | {"rejects": rejects})["rejected"] == 19_999
    assert len(bucket.read("rejects.csv").splitlines()) == 20_000


def test_more_keys_than_one_listing_gives(sluice, bucket):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: bucket.write(f"in/{n}.csv", f"n\n{n}\n"), range(1001)))
    assert sluice.csv(f"{bucket.url}/in/*.csv").split() == ["n", *map(str, range(1001))]


def test_messages_name_the_cause_and_never_a_key(sluice, bucket):
    bucket.write("in.csv", ROWS)
    sluice.write("in.csv", ROWS)
    wrong = {"access_key": ACCESS_KEY, "secret_key": "${env:WRONG}"}
    sluice.env["WRONG"] = "wrong-secret-key"
    for read, write, words in [
        ({"path": f"{bucket.url}/in.csv"} | wrong, "out.csv", "access is denied"),
        ("in.csv", {"path": f"{bucket.url}/out.csv"} | wrong, "access is denied"),
        (f"{bucket.url}/missing.csv", "out.csv", f"no file or folder {bucket.url}/missing.csv"),
        (f"{bucket.url}/*.tsv", "out.csv", f"no file matches {bucket.url}/*.tsv"),
        ("in.csv", f"{bucket.url}x/out.csv", "bucket does not exist"),
        ("s3://name:${env:WRONG}@bucket/in.csv", "out.csv", "s3://bucket/key"),
    ]:
        done = sluice.command("run", sluice.write("job.yaml", job(read, write)))
        assert done.returncode != 0
        assert words in done.stderr
        assert "-secret-key" not in done.stderr + done.stdout


@pytest.mark.parametrize("name", ["in.csv", "missing.csv"])
def test_a_key_typed_in_the_workflow_is_neither_shown_nor_stored(sluice, bucket, name):
    bucket.write("in.csv", ROWS)
    read = f"{{path: {bucket.url}/{name}, access_key: {ACCESS_KEY}, secret_key: {SECRET_KEY}}}"
    path = sluice.write("job.yaml", f"datasets:\n  rows:\n    read: {read}\n    write: out.csv\n")
    for words in (["explain", path], ["explain", path, "--json"], ["run", path, "--json", "--report", "report.html"]):
        done = sluice.command(*words)
        assert (done.returncode == 0) == (name == "in.csv")
        assert SECRET_KEY not in done.stdout + done.stderr
    files = [file for file in sluice.folder.rglob("*") if file.is_file()]
    assert [file for file in files if SECRET_KEY.encode() in file.read_bytes()] == [path]


def test_refusals_resets_and_lost_replies(sluice, bucket, proxy):
    # Each fires once, on the first request of that method with that text in its path.
    faults = {
        ("HEAD", "in.csv"): "busy",
        ("GET", "in.csv"): "reset",
        ("PUT", "partNumber=2"): "busy",
        ("PUT", "partNumber=1"): "reset",
        ("POST", "uploadId="): "lose reply",
        ("PUT", "out.csv"): "lose reply",
    }

    def choose(method, path):
        return next((faults.pop(kind) for kind in list(faults) if kind[0] == method and kind[1] in path), None)

    proxy.choose = choose
    bucket.write("in.csv", rows := long_rows(11_000))
    sluice.run(job(f"{bucket.url}/in.csv", f"{bucket.url}/out.csv"))
    assert faults == {}
    assert bucket.read("out.csv") == rows
    assert bucket.objects() == ["in.csv", "out.csv"]


def test_an_object_that_is_replaced_mid_job(sluice, bucket, proxy):
    requests = []

    def choose(method, path):
        # The target is prepared once the source is bound.
        requests.append(method)
        if method == "GET" and path.endswith("in.csv") and "PUT" in requests and "replaced" not in requests:
            bucket.write("in.csv", long_rows(3000, "y"))
            requests.append("replaced")

    proxy.choose = choose
    bucket.write("in.csv", long_rows(3000))
    assert "input changed" in sluice.fail(job(f"{bucket.url}/in.csv", f"{bucket.url}/out.csv"))
    assert "replaced" in requests
    assert bucket.objects() == ["in.csv"]
