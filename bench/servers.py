"""Database servers as real processes on loopback, for tests and benchmarks. Each is ended by whoever started it."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

from cluster import wait_for

PASSWORD = "s3cr3t-p@ss/word"
QUOTED_PASSWORD = "s3cr3t-p%40ss%2Fword"
NOBODY = 65534
# 127.0.0.1 as one number, which sluice takes for another machine.
FAR_LOOPBACK = "2130706433"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Database:
    """Its programs are those in $SLUICE_SERVERS/bin."""

    def __init__(self) -> None:
        self.programs = Path(os.environ["SLUICE_SERVERS"]).resolve() / "bin"
        self.folder = Path(tempfile.mkdtemp(prefix="sluice-database-"))
        # The servers refuse to run as root.
        self.user = NOBODY if os.geteuid() == 0 else None
        if self.user:
            os.chown(self.folder, self.user, -1)
        self.port = free_port()
        self.process: subprocess.Popen[bytes] | None = None

    def command(self) -> list[str]:
        raise NotImplementedError

    def client(self) -> list[str]:
        raise NotImplementedError

    def create(self) -> None:
        raise NotImplementedError

    def run_client(self, sql: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(self.client(), input=sql, capture_output=True, text=True, check=False)

    def sql(self, sql: str) -> list[tuple[str, ...]]:
        """Runs statements in the server's own client, and gives their rows as text."""
        done = self.run_client(sql)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return [tuple(line.split("\t")) for line in done.stdout.splitlines()]

    def launch(self, words: list[str]) -> subprocess.Popen[bytes]:
        with open(self.folder / "log", "a") as log:
            return subprocess.Popen(words, stdout=log, stderr=log, cwd=self.folder, user=self.user)

    def start(self) -> None:
        self.process = self.launch(self.command())
        wait_for(lambda: self.run_client("select 1").returncode == 0 or None, "the server", pause=0.05)

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self) -> Self:
        self.create()
        return self

    def __exit__(self, *_: Any) -> None:
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Database):
    def __init__(self, *settings: str) -> None:
        super().__init__()
        self.settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", f"port={self.port}", *settings]
        self.url = f"postgresql://etl:{QUOTED_PASSWORD}@127.0.0.1:{self.port}/postgres"

    def create(self) -> None:
        (self.folder / "password").write_text(PASSWORD)
        options = ["--username=etl", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]
        self.launch([str(self.programs / "initdb"), *options, "--no-sync", "data"]).wait()
        self.start()

    def command(self) -> list[str]:
        return [str(self.programs / "postgres"), "-D", "data", *(f"--{setting}" for setting in self.settings)]

    def client(self) -> list[str]:
        return [str(self.programs / "psql"), self.url, "-XqAt", "-F\t", "-Pnull=NULL", "-vON_ERROR_STOP=1"]

    def stop(self) -> None:
        """Stops at once, as in a crash, but takes its own processes with it."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()


class Mysql(Database):
    def __init__(self, *settings: str) -> None:
        super().__init__()
        self.settings = settings
        self.url = f"mysql://etl:{QUOTED_PASSWORD}@127.0.0.1:{self.port}/etl"

    def command(self) -> list[str]:
        place = [f"--datadir={self.folder}/data", f"--socket={self.folder}/socket", f"--port={self.port}"]
        quiet = ["--bind-address=127.0.0.1", "--mysqlx=off", "--skip-name-resolve", "--performance-schema=off"]
        return [
            str(self.programs / "mysqld"),
            "--no-defaults",
            *place,
            *quiet,
            *(f"--{setting}" for setting in self.settings),
        ]

    def client(self) -> list[str]:
        options = ["--batch", "--skip-column-names", "--default-character-set=utf8mb4", "--local-infile"]
        return [
            str(self.programs / "mysql"),
            "--no-defaults",
            f"--socket={self.folder}/socket",
            "--user=root",
            *options,
            "etl",
        ]

    def create(self) -> None:
        (self.folder / "setup").write_text(
            f"create database etl;\ncreate user etl identified by '{PASSWORD}';\ngrant all on *.* to etl;\n"
        )
        setup = ["--initialize-insecure", f"--init-file={self.folder}/setup"]
        self.launch([*self.command(), *setup]).wait()
        self.start()
