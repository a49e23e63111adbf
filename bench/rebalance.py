#!/usr/bin/env python3
"""Time jobs on one-thread workers that are slowed from outside, with re-partitioning and without.

The ideal is the time on full-speed workers, scaled by the sum of speeds: of one such worker for convert, and of two for
dedupe, which then pays for its shuffle too. Times run from submission to the end of the commit, and each is the best
of several runs.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from cluster import Cluster, Throttle, wait_for
from runner import HERE, benchmark_data

MIXES = [(1, 0.2), (1, 0.5, 0.1)]
FULL_SPEED_WORKERS = {"convert": 1, "dedupe": 2}


class Bench:
    def __init__(self, program: Path, data: Path, runs: int) -> None:
        self.program = program
        self.data = data
        self.runs = runs

    def run_once(self, cluster: Cluster, job: str, rebalance: str) -> float:
        out = cluster.folder / "out"
        shutil.rmtree(out, ignore_errors=True)
        os.sync()
        params = ["-p", f"data={self.data}", "-p", f"out={out}", "--cache", "off"]
        status = cluster.ask("run", HERE / "jobs" / f"{job}.yaml", *params, "--rebalance", rebalance)
        if status["status"] != "succeeded":
            sys.exit(f"{job} failed: {status['message']}")
        return float(status["seconds"])

    def seconds(self, job: str, speeds: Sequence[float], rebalance: str = "on", runs: int | None = None) -> float:
        with tempfile.TemporaryDirectory() as folder, Cluster(self.program, Path(folder)) as cluster:
            cluster.start_master()
            for number, speed in enumerate(speeds):
                cluster.start_worker(f"worker{number}").set_speed(speed)
            return min(self.run_once(cluster, job, rebalance) for _ in range(runs or self.runs))

    def seconds_with_late_worker(self, job: str, delay: float) -> float:
        with tempfile.TemporaryDirectory() as folder, Cluster(self.program, Path(folder)) as cluster:
            cluster.start_master()
            cluster.start_worker("early")
            late = threading.Timer(delay, cluster.start_worker, ["late"])
            late.start()
            seconds = self.run_once(cluster, job, "on")
            late.join()
            return seconds

    def spark_seconds(self, job: str, speeds: Sequence[float]) -> float:
        """Spark standalone with speculation, its executors slowed alike. Without its start-up."""
        import pyspark
        from peers import run_spark

        os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_HOME": pyspark.__path__[0]}
        launch = [
            "env",
            *(f"{name}={value}" for name, value in os.environ.items() if name.startswith(("SPARK", "JAVA"))),
        ]
        launch += ["SPARK_SCALA_VERSION=2.13", f"{pyspark.__path__[0]}/bin/spark-class"]
        loopback = ["--host", "127.0.0.1", "--port", 0, "--webui-port", 0]
        with tempfile.TemporaryDirectory() as folder, Cluster(self.program, Path(folder)) as cluster:
            master = cluster.spawn("spark", *launch, "org.apache.spark.deploy.master.Master", *loopback)
            url = wait_for(lambda: re.search(r"spark://[\d.]+:\d+", master.log()), "Spark's master")[0]
            words = ["org.apache.spark.deploy.worker.Worker", url, *loopback, "--cores", 1, "--memory", "2g"]
            workers = [cluster.spawn("spark", *launch, *words, "-d", f"{folder}/{speed}") for speed in speeds]
            settings = {"spark.speculation": "true", "spark.executor.memory": "2g", "spark.ui.enabled": "false"}
            settings |= {"spark.driver.host": "127.0.0.1", "spark.ui.showConsoleProgress": "false"}
            spark = pyspark.sql.SparkSession.builder.master(url).config(map=settings).getOrCreate()
            throttles = []
            try:
                known = spark.sparkContext._jsc.sc().getExecutorMemoryStatus
                wait_for(lambda: known().size() > len(speeds), "Spark's executors", seconds=300, pause=0.2)
                for worker, speed in zip(workers, speeds, strict=True):
                    throttles += [Throttle(pid, speed) for pid in worker.children() if speed < 1]
                return run_spark(job, self.data, Path(folder) / "out")
            finally:
                for throttle in throttles:
                    throttle.end()
                spark.stop()
                for worker in workers:
                    worker.terminate()


def report_mixes(bench: Bench, job: str, baseline: bool, spark: bool) -> None:
    count = FULL_SPEED_WORKERS[job]
    work = bench.seconds(job, [1] * count) * count
    print(f"{job}: {work / count:.2f} s on {count} full-speed worker(s)", flush=True)
    for speeds in MIXES:
        seconds, ideal = bench.seconds(job, speeds), work / sum(speeds)
        line = f"  speeds {speeds}: {seconds:.2f} s, {seconds / ideal - 1:+.0%} over the ideal {ideal:.2f} s"
        if baseline:
            fixed = bench.seconds(job, speeds, "off", runs=1)
            line += f"; {fixed:.2f} s with --rebalance off ({fixed / seconds:.1f}x)"
        if spark:
            line += f"; Spark {bench.spark_seconds(job, speeds):.1f} s"
        print(line, flush=True)
    if count == 1:
        seconds = bench.seconds_with_late_worker(job, work / 2)
        print(f"  a second worker starts halfway: {seconds:.2f} s; the ideal is {0.75 * work:.2f} s", flush=True)
    balanced, fixed = (bench.seconds(job, [1, 1], rebalance) for rebalance in ("on", "off"))
    print(f"  equal workers: {balanced:.2f} s, {balanced / fixed - 1:+.0%} over --rebalance off", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(FULL_SPEED_WORKERS), help="convert or dedupe")
    parser.add_argument("--sluice", type=Path, default=Path("build/sluice"))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-baseline", action="store_true", help="leave out the slow runs with --rebalance off")
    parser.add_argument("--spark", action="store_true", help="also time Spark standalone, which is slow")
    args = parser.parse_args()
    bench = Bench(args.sluice, benchmark_data(args.scale), args.runs)
    for job in args.jobs:
        report_mixes(bench, job, not args.no_baseline, args.spark)


if __name__ == "__main__":
    main()
