"""Times sluice on MongoDB: index against scan, shard keys, and an extract beside pymongo with pyarrow.

The job is a count by name over a range of dates. Every result is checked. Times are the best of --runs.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from bson import MaxKey, MinKey
from mongo_servers import Mongo
from pymongo import MongoClient
from runner import HERE, time_sluice

PROGRAM = HERE.parent / "build" / "sluice"
START = datetime(2024, 1, 1, tzinfo=UTC)
NAMES = 200
ZONE_RANGES = 32
KEYS = {
    "_id": ["_id"],
    "_id with zones": ["_id"],
    "date": ["date"],
    "name, date": ["name", "date"],
    "date, name": ["date", "name"],
}


class Bench:
    def __init__(self, url: str, documents: int, runs: int, scratch: Path) -> None:
        self.url, self.documents, self.runs, self.scratch = url, documents, runs, scratch
        self.client: Any = MongoClient(url, tz_aware=True)
        self.db = self.client.get_database()

    def generate(self) -> None:
        """One parcel a second. `date` follows the order of storage, and `scattered` does not."""
        if self.db.parcels.estimated_document_count() == self.documents:
            return

        def times(value: object, factor: int) -> dict[str, Any]:
            return {"$multiply": [value, factor]}

        parcel = {
            "number": "$n",
            "date": {"$add": [START, times("$n", 1000)]},
            "scattered": {"$add": [START, times({"$mod": [times("$n", 7919), self.documents]}, 1000)]},
            "name": {"$concat": ["name", {"$toString": {"$mod": [times("$n", 31), NAMES]}}]},
            "weight": {"$divide": ["$n", 7]},
            "to": {"city": {"$concat": ["city", {"$toString": {"$mod": ["$n", 977]}}]}, "zip": {"$mod": ["$n", 99991]}},
        }
        firsts = [{"first": first} for first in range(0, self.documents, 1000)]
        numbers = {"n": {"$range": ["$first", {"$min": [{"$add": ["$first", 1000]}, self.documents]}]}}
        self.db.parcels.create_index("date")
        self.db.parcels.create_index("scattered")
        stages: list[Any] = [{"$documents": firsts}, {"$set": numbers}, {"$unwind": "$n"}, {"$project": parcel}]
        stages.append({"$out": "parcels"})
        self.db.aggregate(stages)

    def job(self, table: str, steps: list[Any], **options: str) -> Path:
        read = {"connection": "db", "table": table, **options}
        datasets = {"result": {"read": read, "steps": steps, "write": "result.parquet"}}
        (self.scratch / "job.yaml").write_text(json.dumps({"connections": {"db": self.url}, "datasets": datasets}))
        return self.scratch / "job.yaml"

    def count_job(self, table: str, field: str, percent: int, access: str) -> Path:
        wanted = self.documents * percent // 100
        begin = START + timedelta(seconds=(self.documents - wanted) // 4)
        within = f"{field} >= timestamptz '{begin}' and {field} < timestamptz '{begin + timedelta(seconds=wanted)}'"
        count = {"aggregate": {"by": ["name"], "values": {"parcels": "count(*)"}}}
        return self.job(table, [{"filter": within}, count], access=access)

    def time_counts(self, table: str, field: str, percent: int, ways: list[str]) -> list[float]:
        """The ways take turns, so that a change in the machine's speed meets them all."""
        seconds: dict[str, list[float]] = {way: [] for way in ways}
        for way in ways * self.runs:
            seconds[way].append(time_sluice(PROGRAM, [self.count_job(table, field, percent, way)], self.scratch)[0])
            counted = sum(pq.read_table(self.scratch / "result.parquet")["parcels"].to_pylist())
            assert counted == self.documents * percent // 100, (table, percent, way, counted)
        return [min(seconds[way]) for way in ways]

    def access(self, field: str) -> None:
        print("| share | index | scan | automatic | of the better |\n|---|---|---|---|---|")
        for percent in (1, 5, 10, 25, 60, 100):
            index, scan, auto = self.time_counts("parcels", field, percent, ["index", "scan", "auto"])
            print(f"| {percent}% | {index:.3f} | {scan:.3f} | {auto:.3f} | {auto / min(index, scan):.2f} |", flush=True)

    def extract(self) -> None:
        ours, theirs = [], []
        for _ in range(self.runs):
            ours.append(time_sluice(PROGRAM, [self.job("parcels", [])], self.scratch)[0])
            started = time.perf_counter()
            self.extract_with_pymongo(self.scratch / "peer.parquet")
            theirs.append(time.perf_counter() - started)
        result, expected = (pq.read_table(self.scratch / name) for name in ("result.parquet", "peer.parquet"))
        assert result.sort_by("number").equals(expected.sort_by("number").cast(result.schema))
        print(f"sluice {min(ours):.2f} s, pymongo with pyarrow {min(theirs):.2f} s: {min(theirs) / min(ours):.1f}x")

    def extract_with_pymongo(self, path: Path) -> None:
        # Times without a zone are the quicker to decode.
        client: Any = MongoClient(self.url)
        cursor = client.get_database().parcels.find(batch_size=20_000)
        tables = []
        while documents := cursor.to_list(20_000):
            for document in documents:
                document["_id"] = str(document["_id"])
            tables.append(pa.Table.from_pylist(documents))
        pq.write_table(pa.concat_tables(tables), path)

    def shard(self, table: str, fields: list[str], zoned: bool) -> None:
        """A copy of the parcels, in even parts, with an index on the date."""
        admin, name, key = self.client.admin, f"{self.db.name}.{table}", dict.fromkeys(fields, 1)
        shards = [shard["_id"] for shard in admin.command("listShards")["shards"]]
        parts = ZONE_RANGES if zoned else len(shards)
        ordered = list(self.db.parcels.aggregate([{"$sample": {"size": 10_000}}, {"$sort": key}]))
        cuts = [{field: ordered[len(ordered) * part // parts][field] for field in fields} for part in range(1, parts)]
        bounds = [dict.fromkeys(fields, MinKey()), *cuts, dict.fromkeys(fields, MaxKey())]
        # An empty collection gets its chunks from its zones. With the balancer off, they stay there.
        for part in range(parts):
            shard = shards[part % len(shards)]
            admin.command("addShardToZone", shard, zone=shard)
            admin.command("updateZoneKeyRange", name, min=bounds[part], max=bounds[part + 1], zone=shard)
        admin.command("shardCollection", name, key=key)
        self.db.parcels.aggregate([{"$merge": {"into": table, "whenMatched": "fail"}}])
        self.db[table].create_index("date")

    def keys(self) -> None:
        tables = {label: "by_" + "_".join(label.replace(",", "").split()) for label in KEYS}
        for label, table in tables.items():
            if self.db[table].estimated_document_count() == 0:
                self.shard(table, KEYS[label], "zones" in label)
        job = self.count_job("parcels", "date", 25, "auto")
        subprocess.run([PROGRAM, "advise", "shard-key", "--workflow", job], check=True)
        print("| shard key | index | scan |\n|---|---|---|")
        for label, table in tables.items():
            index, scan = self.time_counts(table, "date", 25, ["index", "scan"])
            print(f"| {label} | {index:.3f} | {scan:.3f} |", flush=True)


@contextmanager
def server(url: str | None, shards: int) -> Iterator[str]:
    if url:
        yield url
        return
    with Mongo(shards, cache_gigabytes=1) as mongo:
        yield mongo.url


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["access", "keys", "extract"])
    parser.add_argument("--documents", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--field", choices=["date", "scattered"], default="date", help="to filter on, for access")
    parser.add_argument("--url", help="a scratch database, which keeps the data for the next time")
    options = parser.parse_args()
    with server(options.url, 2 if options.part == "keys" else 0) as url, tempfile.TemporaryDirectory() as scratch:
        bench = Bench(url, options.documents, options.runs, Path(scratch))
        bench.generate()
        {"access": lambda: bench.access(options.field), "keys": bench.keys, "extract": bench.extract}[options.part]()


if __name__ == "__main__":
    main()
