"""How often the gate errs, as the tables of docs/methods.md: python -m benchmarks.simulation [runs]"""

import sys
from collections.abc import Iterator

from benchmarks.experiments import (
    BOUNDARIES,
    CHECKS,
    EQUAL_SHAPES,
    POWER_SHAPES,
    SCORE_KINDS,
    UNTIDINESS,
    UNTIDY_SHAPE,
    Shape,
    auc_error,
    false_alarms,
    flipping_power,
    power,
    small_segments_failed,
    spurious_gap,
    untidy_closed,
    wrongly_certified,
)


def print_table(title: str, headings: list[str], rows: Iterator[list]) -> None:
    print(f"\n{title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_false_alarms(runs: int) -> None:
    def runs_of(shape: Shape) -> int:
        # Two small groups come closest to the nominal 5%, and are cheap, so they get the most runs.
        return runs * (50 if shape.groups * shape.rows <= 2_000 else 5 if shape.rows <= 10_000 else 1)

    shares = {shape: false_alarms(shape, runs_of(shape)) for shape in EQUAL_SHAPES}
    titles = {
        "blocked": "Equal groups blocked, %",
        "too small": "Equal groups too small to tell, %",
        "plain": "Equal groups blocked by a gate on the highest minus the lowest rate, %",
    }
    for column, title in titles.items():
        rows = (
            [shape, f"{runs_of(shape):,}", *(f"{share * 100:.1f}" for share in shares[shape][column])]
            for shape in EQUAL_SHAPES
        )
        print_table(title, ["Table", "Runs", *CHECKS], rows)


def print_untidy(runs: int) -> None:
    rows = ([name, *(f"{share * 100:.1f}" for share in untidy_closed(name, runs))] for name in UNTIDINESS)
    print_table(f"Closed for any reason, %, on untidy tables of {UNTIDY_SHAPE}", ["Table", *CHECKS], rows)
    names = ["Independence", "Separation"]
    rows = (
        [name, *(f"{share:.1%}" for share in untidy_closed(name, runs, 0.2)[names])] for name in ["All three"]
    )
    print_table("Closed, with one group off by twice the tolerance", ["Table", *names], rows)
    rows = (
        [segments, *(f"{small_segments_failed(segments, runs, gap):.1%}" for gap in (0.0, 0.2))]
        for segments in (30, 100)
    )
    print_table("Closed, with many segments of 20 rows", ["Segments", "No gap", "A gap of 0.2 in each"], rows)


def print_power(runs: int) -> None:
    names = ["Independence", "Separation"]
    rows = (
        [shape, *(f"{share:.1%}" for name in names for share in power(shape, CHECKS[name], runs))]
        for shape in POWER_SHAPES
    )
    headings = [f"{name}, {result}" for name in names for result in ("blocked", "failed")]
    print_table("With one group off by twice the tolerance", ["Table", *headings], rows)
    rows = ([f"{size:,}", f"{flipping_power(size, runs):.1%}"] for size in (2_000, 10_000, 100_000))
    print_table("Failed, with a sufficiency gap whose sign flips", ["Rows", "Sufficiency"], rows)


def print_certified(runs: int) -> None:
    sizes = (2_000, 20_000)
    rows = ([name, *(f"{wrongly_certified(name, n, runs):.1%}" for n in sizes)] for name in BOUNDARIES)
    print_table("Certified at the boundary", ["Check", *(f"{size:,} rows" for size in sizes)], rows)


def print_bins() -> None:
    rows = (
        [
            kind,
            f"{spurious_gap(kind, 400_000):.4f}",
            f"{error:.0e}",
            f"{bound:.1e}",
            "yes" if within else "NO",
        ]
        for kind in SCORE_KINDS
        for error, bound, within in [auc_error(kind, 1_000_000)]
    )
    print_table("Score bins", ["Score", "Spurious gap", "AUC error", "Stated bound", "Within it"], rows)


if __name__ == "__main__":
    base_runs = int(sys.argv[1]) if sys.argv[1:] else 200
    print_false_alarms(base_runs)
    print_untidy(2 * base_runs)
    print_power(5 * base_runs)
    print_certified(20 * base_runs)
    print_bins()
