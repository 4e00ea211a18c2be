"""Timing side by side, and the tables that are timed."""

import os
import platform
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit

from fairspark.spark.pandas_warning import without_pandas_warning

DATA = Path(os.environ.get("FAIRSPARK_BENCH_DATA", "output/benchmarks")).resolve()
ATTRIBUTES = {
    "race": {
        "White": 0.45,
        "Black": 0.2,
        "Hispanic": 0.18,
        "Asian": 0.1,
        "Other": 0.04,
        "Native American": 0.02,
        "Pacific Islander": 0.01,
    },
    "sex": {"Female": 0.49, "Male": 0.49, "Nonbinary": 0.02},
    "age": {"18-24": 0.15, "25-34": 0.25, "35-49": 0.3, "50-64": 0.2, "65+": 0.1},
}
GROUPS = ["race", "sex", "age", ("race", "sex")]
_FILE_ROWS = 5_000_000

Maker = Callable[[np.random.Generator, int], pa.Table]


def choose(random: np.random.Generator, rows: int, shares: Mapping[Any, float]) -> pa.Array:
    chances = np.array(list(shares.values()))
    return pa.array(list(shares)).take(random.choice(len(shares), rows, p=chances / chances.sum()))


def reference_rows(random: np.random.Generator, rows: int) -> pa.Table:
    score = expit(random.normal(0.3, 1.3, rows))
    columns = {name: choose(random, rows, shares) for name, shares in ATTRIBUTES.items()}
    label = (random.random(rows) < score).astype(np.int32)
    return pa.table({**columns, "score": score, "decision": score >= 0.5, "label": label})


def parquet_folder(name: str, rows: int, make: Maker = reference_rows) -> str:
    """A seeded table, written once and kept."""
    folder = DATA / f"{name}-{rows}"
    if not (folder / "_SUCCESS").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for number, start in enumerate(range(0, rows, _FILE_ROWS)):
            table = make(np.random.default_rng(number), min(_FILE_ROWS, rows - start))
            pq.write_table(table, folder / f"part-{number:03}.parquet")
        (folder / "_SUCCESS").touch()
    return str(folder)


def start_spark(driver_memory: str = "2g") -> Any:
    from pyspark.sql import SparkSession

    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.driver.memory": driver_memory,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    with without_pandas_warning():
        session = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Spark {session.version}, driver {driver_memory}")
    return session


def race(ways: Mapping[str, Callable[[], Any]], rounds: int = 3, warm: bool = True) -> tuple[dict, dict]:
    """Each way's median seconds and last result. The ways take turns, so that noise hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    results = {}
    for _ in range(rounds + warm):
        for name, way in ways.items():
            start = time.perf_counter()
            results[name] = way()
            seconds[name].append(time.perf_counter() - start)
    medians = {name: float(np.median(times[warm:])) for name, times in seconds.items()}
    for name, times in seconds.items():
        print(
            f"  {name:<44}{medians[name]:8.2f} s   ({', '.join(f'{t:.2f}' for t in times[warm:])})",
            flush=True,
        )
    return medians, results


def report(what: str, ratio: float, at_least: float = 0, at_most: float = np.inf) -> None:
    target = f"at least {at_least:g}" if at_least else f"at most {at_most:g}"
    print(
        f"{what}: {ratio:.2f} (target {target}: {'met' if at_least <= ratio <= at_most else 'MISSED'})",
        flush=True,
    )
