"""How often a scheduled gate errs over time, and what a long history costs.

python -m benchmarks.monitoring [alarms|changes|cost] [years]

Each run is a backfill through `fs.run`, which judges every night as that night's own run would.
"""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fairspark as fs
from benchmarks.harness import race, report
from fairspark.pipeline.config import Config

SHARES = {"A": 0.5, "B": 0.3, "C": 0.2}
ACCEPTED, STEADY_RATIO, GOOD_LOANS, LIFT = 0.5, 0.95, 0.5, 0.25
WEEKEND_ROWS, WEEKEND_RATE, WEEKEND_GAP = 0.3, -0.08, 0.015
CHECKS = [
    fs.Independence(min_ratio=0.8),
    fs.Separation(max_difference=0.1),
    fs.Drift(max_change=0.02),
]
SPEC = fs.Spec(groups="g", decision="d", label="y", weight="n", weight_kind="frequency")


@dataclass(frozen=True)
class World:
    """B is accepted at `STEADY_RATIO` of the others' rate, and from the night `change` on at `ratio`.

    `spread` is the standard deviation of a day's rates, in units of what sampling explains.
    """

    rows: int
    has_rhythm: bool = False
    spread: float = 1.0
    nights: int = 365
    change: int = 10**6
    ratio: float = STEADY_RATIO

    def table(self, random: np.random.Generator) -> pd.DataFrame:
        days = pd.date_range("2027-01-04", periods=self.nights)
        is_weekend = np.asarray(days.day_of_week >= 5) & self.has_rhythm
        rows = random.poisson(self.rows * np.where(is_weekend, WEEKEND_ROWS, 1.0))
        parts, shared = [], {group: random.normal(size=self.nights) for group in SHARES}
        for (group, share), label in product(SHARES.items(), (0, 1)):
            people = random.binomial(rows, share * (GOOD_LOANS if label else 1 - GOOD_LOANS))
            rate = ACCEPTED + (LIFT if label else -LIFT) + WEEKEND_RATE * is_weekend
            if group == "B":
                ratio = np.where(np.arange(self.nights) >= self.change, self.ratio, STEADY_RATIO)
                rate = rate * ratio - WEEKEND_GAP * is_weekend
            # With a third of it shared by a group's labels, its acceptance rate has that spread too.
            shock = (shared[group] + np.sqrt(2) * random.normal(size=self.nights)) / np.sqrt(3)
            extra = np.sqrt((self.spread**2 - 1) * rate * (1 - rate) / np.maximum(people, 1))
            accepted = random.binomial(people, np.clip(rate + extra * shock, 0, 1))
            for decision, count in ((1, accepted), (0, people - accepted)):
                parts.append(
                    pd.DataFrame({"day": days.date, "g": group, "y": label, "d": decision, "n": count})
                )
        return pd.concat(parts).query("n > 0")

    def history(self, seed: int) -> pd.DataFrame:
        with tempfile.TemporaryDirectory() as folder:
            self.table(np.random.default_rng([seed, self.rows, self.change])).to_parquet(
                f"{folder}/rows.parquet"
            )
            fs.run(gate(folder))
            history = fs.Store(f"{folder}/store").history("gate")
        return history.assign(night=pd.factorize(history.period)[0])


def gate(folder: str) -> dict[str, Any]:
    source = {"path": f"{folder}/rows.parquet", "period_column": "day"}
    return {
        "name": "gate",
        "source": source,
        "spec": SPEC,
        "checks": CHECKS,
        "window": 30,
        "output": {"store": f"{folder}/store"},
    }


def false_alarms(world: World, seed: int) -> tuple[bool, bool]:
    """Any verdict but a pass. Drift says for nine nights that it has too few periods, which is no alarm."""
    history = world.history(seed).query("status != 'pass'")
    is_drift = history.criterion == "drift"
    return bool((~is_drift & (history.window == 1)).any()), bool((is_drift & (history.night >= 9)).any())


def nights_to_notice(world: World, seed: int, by_drift: bool) -> float:
    """The night of the change is the first."""
    failed = world.history(seed).query("status == 'fail' and night >= @world.change")
    own = failed[failed.criterion == ("drift" if by_drift else "independence")]
    return float(own.night.min() - world.change + 1) if len(own) else np.inf


def alarms(pool: ProcessPoolExecutor, years: int) -> None:
    print("| Rows a day | Days | Years | Alarm from the newest period | From drift | From either |")
    kinds = {
        "Alike": (False, 1.0),
        "Weekly rhythm": (True, 1.0),
        "Twice the spread": (False, 2.0),
        "Both": (True, 2.0),
    }
    for rows, (title, kind) in product((500, 1_000_000), kinds.items()):
        found = np.array(list(pool.map(false_alarms, [World(rows, *kind)] * years, range(years))))
        shares = [*found.mean(0), found.any(1).mean()]
        print(
            f"| {rows:,} | {title} | {years} | {' | '.join(f'{each:.1%}' for each in shares)} |", flush=True
        )


def changes(pool: ProcessPoolExecutor, runs: int) -> None:
    print("| Change | Rows a day | Earlier nights | Days | Noticed within | In |")
    error = np.sqrt(ACCEPTED * (1 - ACCEPTED) * (1 / SHARES["A"] + 1 / SHARES["B"]) / 10_000)
    shifted = STEADY_RATIO - 4 * error / ACCEPTED
    cases = [
        ("The ratio falls to 0.68", 4_000, 0.68, False, 2),
        (f"A shift of {4 * error:.3f}, to {shifted:.2f}", 10_000, shifted, True, 5),
    ]
    for (title, rows, ratio, by_drift, most), earlier, has_rhythm in product(cases, (19, 56), (False, True)):
        # Under a rhythm the change comes on a Monday. On a Saturday there are under a third of the rows.
        change = earlier + -earlier % 7 if has_rhythm else earlier
        world = World(rows, has_rhythm, nights=change + most, change=change, ratio=ratio)
        found = np.array(list(pool.map(nights_to_notice, [world] * runs, range(runs), [by_drift] * runs)))
        days = "Weekly rhythm" if has_rhythm else "Alike"
        print(
            f"| {title} | {rows:,} | {change} | {days} | {most} nights | {np.mean(found <= most):.1%} |",
            flush=True,
        )


def cost() -> None:
    """Each period is saved by a run of its own, as nightly runs leave a store."""
    with tempfile.TemporaryDirectory() as top:
        ways, commands = {}, {}
        for count in (30, 1_000):
            Path(folder := f"{top}/{count}").mkdir()
            rows = World(4_000, nights=count).table(np.random.default_rng(0))
            store = fs.Store(f"{folder}/store")
            for day, own in rows.groupby("day"):
                store.save("gate", fs.audit(own, SPEC, CHECKS[:2]), period=day)
            own.to_parquet(f"{folder}/rows.parquet")
            settings = gate(folder)
            Path(folder, "gate.yaml").write_text(
                Config(**settings).model_dump_json(exclude_none=True, by_alias=True)
            )
            ways[f"fs.run on {count:,} periods"] = partial(fs.run, settings, day)
            command = [sys.executable, "-m", "fairspark", "run", f"{folder}/gate.yaml", "--period", str(day)]
            commands[f"the command on {count:,} periods"] = partial(
                subprocess.run, command, check=True, capture_output=True
            )
        time.sleep(4)  # Last night's folders have settled.
        for title, each in (("in one process", ways), ("as a command", commands)):
            short, long = race(each, rounds=7)[0].values()
            report(f"1,000 periods / 30, {title}", long / short, at_most=2)


if __name__ == "__main__":
    for name in sys.argv[1:2] or ["alarms", "changes", "cost"]:
        if name == "cost":
            cost()
            continue
        with ProcessPoolExecutor() as workers:
            simulate, count = {"alarms": (alarms, 60), "changes": (changes, 100)}[name]
            simulate(workers, int(sys.argv[2]) if sys.argv[2:] else count)
