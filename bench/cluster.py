"""A master and workers as real processes on loopback, for tests and benchmarks. It stops only what it has started."""

import contextlib
import json
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

Found = TypeVar("Found")
Status = dict[str, Any]


def wait_for(look: Callable[[], Found | None], what: str, seconds: float = 60, pause: float = 0.01) -> Found:
    """The first true thing that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(pause)
    return found


class Throttle:
    """Slows a process from outside, by stopping it for part of every period. End it before the process is reaped."""

    def __init__(self, pid: int, speed: float, period_seconds: float = 0.1) -> None:
        self.ending = threading.Event()
        self.thread = threading.Thread(target=self.cycle, args=(pid, speed, period_seconds))
        self.thread.start()

    def cycle(self, pid: int, speed: float, period_seconds: float) -> None:
        with contextlib.suppress(ProcessLookupError):
            while not self.ending.wait(speed * period_seconds):
                os.kill(pid, signal.SIGSTOP)
                self.ending.wait((1 - speed) * period_seconds)
                os.kill(pid, signal.SIGCONT)

    def end(self) -> None:
        self.ending.set()
        self.thread.join()


class Server:
    """One process, with its log in a file."""

    def __init__(self, words: Sequence[object], log: Path) -> None:
        self.log_path = log
        self.throttle: Throttle | None = None
        environment = {"AWS_EC2_METADATA_DISABLED": "true", "PATH": os.environ["PATH"]}
        with open(log, "w") as file:
            self.process = subprocess.Popen(list(map(str, words)), stdout=file, stderr=file, env=environment, cwd="/")

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def set_speed(self, speed: float, period_seconds: float = 0.1) -> None:
        """From 0, which freezes it, to 1."""
        if self.throttle:
            self.throttle.end()
        self.process.send_signal(signal.SIGCONT if speed > 0 else signal.SIGSTOP)
        self.throttle = Throttle(self.process.pid, speed, period_seconds) if 0 < speed < 1 else None

    def kill(self) -> None:
        self.process.kill()
        self.set_speed(1)
        self.process.wait()

    def terminate(self) -> int:
        """Sends SIGTERM, and returns the exit status."""
        self.process.terminate()
        self.set_speed(1)
        return self.process.wait(60)

    def children(self) -> list[int]:
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()]

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def resident_megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


class Cluster:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program.resolve()
        self.folder = folder
        self.state = folder / "master"
        self.scratch = folder / "scratch"
        self.address = "127.0.0.1:0"
        self.master_options: Sequence[object] = ()
        self.prefix: Sequence[object] = ()  # A command under which the master and clients run.
        self.servers: list[Server] = []
        self.workers: dict[str, Server] = {}
        self.master: Server

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for server in reversed(self.servers):
            server.kill()

    def spawn(self, name: str, *words: object) -> Server:
        self.servers.append(Server(words, self.folder / f"{len(self.servers)}-{name}.log"))
        return self.servers[-1]

    def start_master(self, *options: object) -> Server:
        """A second call starts it again, on the same port and with the same options."""
        self.master_options = options or self.master_options
        words = [self.program, "master", "--listen", self.address, "--state", self.state, *self.master_options]
        master = self.master = self.spawn("master", *self.prefix, *words)
        wait_for(lambda: "listening on" in master.log() or master.process.poll() is not None, "the master")
        listening = re.search(r"listening on (\S+)", master.log())
        assert listening, master.log()
        self.address = listening[1]
        return master

    def start_worker(self, name: str, *options: object, threads: int = 1, prefix: Sequence[object] = ()) -> Server:
        """Returns once it has joined."""
        joins = self.master.log().count(f"worker {name} joined")
        words = ["worker", "--master", self.address, "--key", self.state / "worker.key", "--scratch", self.scratch]
        worker = self.spawn(name, *prefix, self.program, *words, "--name", name, "--threads", threads, *options)
        self.workers[name] = worker

        def has_joined() -> bool:
            return self.master.log().count(f"worker {name} joined") > joins

        wait_for(lambda: has_joined() or worker.process.poll() is not None, f"worker {name}")
        assert has_joined(), worker.log()
        return worker

    def client_words(self, *words: object, key: Path | None = None) -> list[str]:
        connection = ["--master", self.address, "--key", key or self.state / "admin.key"]
        return list(map(str, [*self.prefix, self.program, *words, *connection]))

    def command(self, *words: object, key: Path | None = None) -> subprocess.CompletedProcess[str]:
        line = self.client_words(*words, key=key)
        return subprocess.run(line, cwd=self.folder, capture_output=True, text=True, timeout=600, check=False)

    def ask(self, *words: object) -> Any:
        """What a command prints with --json, whatever its exit status."""
        done = self.command(*words, "--json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def submit(self, workflow: Path, *options: object) -> str:
        return str(self.ask("run", workflow, "--detach", *options)["job"])

    def status_when(self, job: str, holds: Callable[[Status], object]) -> Status:
        """The first status of a job under way for which something holds."""

        def look() -> Status | None:
            status: Status = self.ask("status", job)
            assert status["status"] not in ("succeeded", "failed", "cancelled"), status
            return status if holds(status) else None

        return wait_for(look, f"job {job}")

    def outcome(self, job: str) -> Status:
        status: Status = self.ask("status", job, "--wait")
        return status
