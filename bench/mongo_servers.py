"""MongoDB as real processes on loopback, for tests and benchmarks. Its programs are those in $SLUICE_MONGO/bin."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

from cluster import wait_for
from pymongo import MongoClient
from pymongo.errors import PyMongoError
from servers import free_port


class Mongo:
    """One server or, with `shards`, a router before that many. The first shard also holds the configuration."""

    def __init__(self, shards: int = 0, cache_gigabytes: float = 0.25) -> None:
        self.shards = shards
        self.cache_gigabytes = cache_gigabytes
        self.folder = Path(tempfile.mkdtemp(prefix="sluice-mongo-"))
        self.processes: list[subprocess.Popen[bytes]] = []
        self.port = free_port()
        self.url = f"mongodb://127.0.0.1:{self.port}/etl"
        self.client: Any = MongoClient(self.url, tz_aware=True, heartbeatFrequencyMS=500)
        self.db = self.client.etl

    def launch(self, program: str, port: int, *options: str) -> Any:
        words = [f"{os.environ['SLUICE_MONGO']}/bin/{program}", f"--port={port}", "--bind_ip=127.0.0.1", *options]
        words += ["--nounixsocket", "--quiet", "--setParameter=enableTestCommands=1"]
        words += ["--setParameter=diagnosticDataCollectionEnabled=false"]
        with open(self.folder / f"{port}.log", "w") as log:
            self.processes.append(subprocess.Popen(words, stdout=log, stderr=log))
        client: Any = MongoClient("127.0.0.1", port, directConnection=True, serverSelectionTimeoutMS=120_000)
        client.admin.command("ping")
        return client

    def launch_store(self, port: int, *options: str) -> Any:
        (self.folder / str(port)).mkdir()
        cache = f"--wiredTigerCacheSizeGB={self.cache_gigabytes}"
        return self.launch("mongod", port, f"--dbpath={self.folder}/{port}", cache, *options)

    def launch_shard(self, number: int) -> str:
        name, port = f"shard{number}", free_port()
        with self.launch_store(port, f"--replSet={name}", "--shardsvr" if number else "--configsvr") as client:
            client.admin.command("replSetInitiate", {"_id": name, "members": [{"_id": 0, "host": f"127.0.0.1:{port}"}]})
            wait_for(lambda: client.admin.command("hello")["isWritablePrimary"], "a primary", pause=0.05)
        return f"{name}/127.0.0.1:{port}"

    def start(self) -> None:
        if not self.shards:
            self.launch_store(self.port).close()
            return
        with ThreadPoolExecutor() as pool:
            first, *others = pool.map(self.launch_shard, range(self.shards))
        self.launch("mongos", self.port, f"--configdb={first}").close()
        self.client.admin.command("transitionFromDedicatedConfigServer")
        for shard in others:
            self.client.admin.command("addShard", shard)
        self.client.admin.command("balancerStop")

    def __enter__(self) -> Self:
        try:
            self.start()
        except (PyMongoError, OSError):
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: Any) -> None:
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()
        shutil.rmtree(self.folder)
