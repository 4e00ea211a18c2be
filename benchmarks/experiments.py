"""Seeded tables of known truth, and how often the gate errs on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, stats
from scipy.special import expit, xlogy
from sklearn.metrics import roc_auc_score

import fairspark as fs

SPEC = fs.Spec(groups="g", score="s", decision="d", label="y")
RATES = {"max_difference": 0.1}
SCORES = {"max_difference": 0.05}
CHECKS = {
    "Independence": fs.Independence(**RATES),
    "ratio 0.8": fs.Independence(min_ratio=0.8),
    "information": fs.Independence(max_mutual_information=0.005),
    "on score": fs.Independence(**RATES, on="score"),
    "Separation": fs.Separation(**RATES),
    "on score ": fs.Separation(**RATES, on="score"),
    "Sufficiency": fs.Sufficiency(**SCORES),
    "on decision": fs.Sufficiency(**RATES, on="decision"),
    "Calibration": fs.Calibration(**SCORES),
    "AUC gap": fs.AucGap(**SCORES),
}


@dataclass(frozen=True)
class Shape:
    groups: int
    rows: int
    rare: bool = False
    segments: int = 1

    def __str__(self) -> str:
        extras = ", 1% outcomes" * self.rare + f", {self.segments} segments" * (self.segments > 1)
        return f"{self.groups} groups, {self.rows:,} rows{extras}"

    def draw_groups(self, random: np.random.Generator) -> np.ndarray:
        shares = np.arange(1, self.groups + 1) ** -1.5
        return random.choice(self.groups, self.rows, p=shares / shares.sum())


POWER_SHAPES = [Shape(10, 1_000), Shape(50, 10_000), Shape(200, 100_000)]
EQUAL_SHAPES = [
    Shape(2, 1_000),
    Shape(2, 100_000),
    *POWER_SHAPES,
    Shape(500, 100_000),
    Shape(10, 100_000, rare=True),
    Shape(500, 100_000, rare=True),
    Shape(10, 100_000, segments=30),
]


def seeds(runs: int) -> Iterator[np.random.Generator]:
    return map(np.random.default_rng, range(runs))


def outcome(audit: fs.Audit) -> str:
    if audit.status == "inconclusive":
        undecided = [verdict for verdict in audit.judged if verdict.status == "inconclusive"]
        return "too small" if all(verdict.evidence.is_too_small for verdict in undecided) else "blocked"
    return "open" if audit.success else "blocked"


def plain_gate_blocks(audit: fs.Audit) -> bool:
    """Whether the highest minus the lowest observed rate is beyond the tolerance."""
    return any(verdict.evidence.is_beyond for verdict in audit.judged)


def equal_table(shape: Shape, random: np.random.Generator) -> pd.DataFrame:
    """All groups come from one calibrated distribution, so every criterion holds exactly."""
    score = expit(random.normal(-5.6 * shape.rare, 1.5, shape.rows))
    table = pd.DataFrame({"g": shape.draw_groups(random), "s": score})
    table["d"] = score >= (0.1 if shape.rare else 0.5)
    table["y"] = random.random(shape.rows) < score
    table["place"] = random.integers(shape.segments, size=shape.rows)
    return table


def false_alarms(shape: Shape, runs: int, checks: dict[str, fs.Check] = CHECKS) -> pd.DataFrame:
    found = []
    for random in seeds(runs):
        table = equal_table(shape, random)
        tally = fs.scan(table, SPEC, segments=["place"] * (shape.segments > 1))
        for name, check in checks.items():
            audit = fs.Audit(tally, check)
            found.append(
                (name, outcome(audit) == "blocked", outcome(audit) == "too small", plain_gate_blocks(audit))
            )
    return (
        pd.DataFrame(found, columns=["check", "blocked", "too small", "plain"])
        .groupby("check", sort=False)
        .mean()
    )


def _unknown_race(table: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return table.assign(g=table.g.mask(random.random(len(table)) < 0.3))


def _late_labels(table: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return table.assign(y=table.y.astype("boolean").mask(table.index >= 0.8 * len(table)))


def _tiny_segments(table: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    places = np.repeat(np.arange(1, 6), [1, 2, 5, 12, 30])
    return table.assign(place=np.r_[places, np.zeros(len(table) - len(places), int)])


# What ordinary tables look like. None of it is a reason to close the gate.
UNTIDINESS = {
    "30% unknown race": [_unknown_race],
    "20% late labels": [_late_labels],
    "5 tiny segments": [_tiny_segments],
    "All three": [_unknown_race, _late_labels, _tiny_segments],
}
UNTIDY_SHAPE = Shape(5, 20_000)


def untidy_closed(name: str, runs: int, gap: float = 0.0) -> pd.Series:
    """For each check, how often the gate closes for any reason. `gap` lowers one group's acceptance."""
    found = []
    for random in seeds(runs):
        table = equal_table(UNTIDY_SHAPE, random)
        table["d"] &= (table.g != 1) | (random.random(len(table)) >= 2 * gap)
        for untidy in UNTIDINESS[name]:
            table = untidy(table, random)
        tally = fs.scan(table, SPEC, segments="place")
        found.append({title: not fs.Audit(tally, check).success for title, check in CHECKS.items()})
    return pd.DataFrame(found).mean()


def small_segments_failed(segments: int, runs: int, gap: float) -> float:
    """Segments of 20 rows with base rates of their own, beside one large segment whose groups are equal."""
    failed = []
    for random in seeds(runs):
        place = np.r_[np.repeat(np.arange(1, segments + 1), 20), np.zeros(40 * segments, int)]
        level, mix = random.uniform(0.3, 0.8, (2, segments + 1))
        is_b = random.random(len(place)) < np.where(place > 0, level[place], mix[place])
        accepted = random.random(len(place)) < level[place] - gap * is_b * (place > 0)
        table = pd.DataFrame({"g": is_b, "place": place, "d": accepted})
        audit = fs.audit(table, groups="g", decision="d", segments="place", checks=CHECKS["Independence"])
        failed.append(not audit.success)
    return float(np.mean(failed))


def power(shape: Shape, check: fs.Check, runs: int) -> tuple[float, float]:
    """The shares blocked and failed when the second largest group is accepted 20 points less often."""
    statuses = []
    for random in seeds(runs):
        groups, label = shape.draw_groups(random), random.random(shape.rows) < 0.5
        chance = np.where(label, 0.7, 0.3) - 0.2 * (groups == 1)
        table = pd.DataFrame({"g": groups, "y": label, "d": random.random(shape.rows) < chance})
        statuses.append(fs.audit(table, groups="g", decision="d", label="y", checks=check).status)
    return np.isin(statuses, ["fail", "inconclusive"]).mean(), np.isin(statuses, ["fail"]).mean()


def flipping_power(rows: int, runs: int) -> float:
    """One group's outcome rate is 20 points too high at low scores, and 20 too low at high ones."""
    failed = []
    for random in seeds(runs):
        is_b, score = random.random(rows) < 0.5, random.uniform(0.05, 0.95, rows)
        label = random.random(rows) < score + is_b * np.where(score < 0.5, 0.2, -0.2)
        table = pd.DataFrame({"g": is_b, "s": score, "y": label})
        audit = fs.audit(table, groups="g", score="s", label="y", checks=CHECKS["Sufficiency"])
        failed.append(audit.status == "fail")
    return float(np.mean(failed))


def _boundaries() -> dict[str, tuple[fs.Check, Callable[[np.random.Generator, np.ndarray], dict]]]:
    """For each check, a two-group table whose true gap is exactly the tolerance."""

    def decided(rate: float, other: float) -> Callable[[np.random.Generator, np.ndarray], dict]:
        return lambda random, is_b: {"d": random.random(len(is_b)) < np.where(is_b, other, rate)}

    def shifted_outcomes(random: np.random.Generator, is_b: np.ndarray) -> dict:
        score = random.choice([0.3, 0.6], len(is_b))
        return {"s": score, "y": random.random(len(is_b)) < score + 0.05 * is_b * (score > 0.5)}

    def weaker_ranking(random: np.random.Generator, is_b: np.ndarray) -> dict:
        label, distance = (
            random.random(len(is_b)) < 0.5,
            np.sqrt(2) * stats.norm.ppf(np.where(is_b, 0.75, 0.8)),
        )
        return {"y": label, "s": random.normal(label * distance)}

    def information(gap: float) -> float:
        return np.log(2) + xlogy(0.5 + gap, 0.5 + gap) + xlogy(0.5 - gap, 0.5 - gap)

    half_gap = optimize.brentq(lambda gap: information(gap) - 0.005, 0, 0.4)
    shift = 2 * stats.norm.ppf(0.55)
    return {
        "Independence": (CHECKS["Independence"], decided(0.5, 0.4)),
        "Independence, ratio": (CHECKS["ratio 0.8"], decided(0.5, 0.4)),
        "Independence, information": (CHECKS["information"], decided(0.5 + half_gap, 0.5 - half_gap)),
        "Independence on score": (
            CHECKS["on score"],
            lambda random, is_b: {"s": random.normal(shift * is_b)},
        ),
        "Equal opportunity": (fs.Separation(**RATES, measures="true_positive_rate"), decided(0.9, 0.8)),
        "Sufficiency": (CHECKS["Sufficiency"], shifted_outcomes),
        "Calibration": (CHECKS["Calibration"], shifted_outcomes),
        "AUC gap": (CHECKS["AUC gap"], weaker_ranking),
    }


BOUNDARIES = _boundaries()


def wrongly_certified(name: str, rows: int, runs: int) -> float:
    check, draw = BOUNDARIES[name]
    certified = []
    for random in seeds(runs):
        is_b = np.arange(rows) % 2 == 1
        columns = {"g": is_b, "s": 0.5, "d": True, "y": random.random(rows) < 0.5, **draw(random, is_b)}
        certified.append(fs.audit(pd.DataFrame(columns), SPEC, check).verdicts().certified.all())
    return float(np.mean(certified))


# Each kind of score as a function of the true log-odds, with the mean and spread of those.
SCORE_KINDS = {
    "calibrated": (expit, 0.3, 1.3),
    "miscalibrated": (lambda logit: expit(3 * logit - 2), 0.3, 1.3),
    "300 to 850": (lambda logit: np.clip(np.round(650 + 50 * logit), 300, 850), 0.3, 1.3),
    "fraud-like": (expit, -7.0, 2.2),
    "saturated": (lambda logit: 1 - 1e-6 * expit(-logit), 0.3, 1.3),
    "logits": (lambda logit: logit, 0.3, 1.3),
    "1000 to 1000.5": (lambda logit: 1000 + expit(logit) / 2, 0.3, 1.3),
}


def spurious_gap(kind: str, points: int) -> float:
    """Expected counts stand in for a table too large for noise. The two groups differ in their scores."""
    to_score, mean, spread = SCORE_KINDS[kind]
    logit = np.linspace(mean - 5 * spread, mean + 5 * spread, points)
    score = to_score(logit)
    chance = pd.Series(expit(logit)).groupby(score).transform("mean")  # The same for equal scores.
    parts = [
        pd.DataFrame({"g": group, "s": score, "y": label, "w": 1e9 * density / density.sum() * share})
        for group, shift in (("A", 0.5), ("B", -0.5))
        for density in [stats.norm.pdf(logit, mean + shift, spread)]
        for label, share in ((1, chance), (0, 1 - chance))
    ]
    spec = fs.Spec(groups="g", score="s", label="y", weight="w", weight_kind="frequency")
    return fs.audit(pd.concat(parts), spec, CHECKS["Sufficiency"]).verdicts().largest_difference[0]


def auc_error(kind: str, rows: int) -> tuple[float, float, bool]:
    """The largest error against scikit-learn, the largest bound, and whether each is within its own."""
    to_score, mean, spread = SCORE_KINDS[kind]
    random = np.random.default_rng(0)
    groups = random.integers(2, size=rows)
    logit = random.normal(mean + groups - 0.5, spread)
    table = pd.DataFrame({"g": groups, "s": to_score(logit), "y": random.random(rows) < expit(logit)})
    auc = fs.audit(table, groups="g", score="s", label="y").auc()
    errors = np.abs(auc.estimate - [roc_auc_score(rows.y, rows.s) for _, rows in table.groupby("g")])
    return errors.max(), auc.error_bound.max(), bool((errors <= auc.error_bound + 1e-12).all())
