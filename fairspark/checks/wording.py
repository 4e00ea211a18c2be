"""Checks and verdicts as sentences that can be forwarded."""

import numpy as np

from fairspark.checks.base import Check
from fairspark.checks.evidence import Cause, Change, Coverage, Gap, Side
from fairspark.checks.verdict import Verdict
from fairspark.errors import listing
from fairspark.measures.catalog import MEASURES, MUTUAL_INFORMATION, UNITS, Unit, percent
from fairspark.measures.panel import ALL_SEGMENTS

OUTCOMES = {"pass": "passes", "warn": "warns", "inconclusive": "is inconclusive", "fail": "fails"}

NOTABLE_COVERAGE = 0.95
_MOST_BREACHES = 20
_COUNTED = {None: "rows", "frequency": "people", "sampling": "the weight"}


def measure_title(measure: str) -> str:
    return MEASURES[measure].title


def count(number: float) -> str:
    return f"{number:,.0f}" if number == round(number) or number >= 1000 else f"{number:,.1f}"


def apart_from(value: float, limit: float | None, digits: int) -> str:
    """Rounded, but never onto a limit that it is not at."""
    while (
        limit is not None and digits < 9 and round(value, digits) == round(limit, digits) != round(value, 9)
    ):
        digits += 1
    return f"{value:.{digits}f}"


def tolerance_text(check: Check, only: Unit | None = None) -> str:
    """What the check allows, in one unit or in all."""
    parts = []
    for unit in [only] if only else map(UNITS.__getitem__, check.allowed()):
        most, least = check.allowed().get(unit.name) or next(iter(check.allowed().values()))
        if most is not None:
            subject = "a lasting change" if check.needs_history else unit.subject
            parts.append(f"{subject} of at most {most * unit.scale:g}{unit.suffix}")
        if least is not None:
            parts.append(f"a ratio of at least {least:g}")
    return " and ".join(parts)


def _side(side: Side, measure: str) -> str:
    if side.group is None:
        return f"the mean score is {percent(side.value)}"
    value = MEASURES[measure].unit.figure(side.value)
    counts = "" if np.isnan(side.total) else f" ({count(side.events)} of {count(side.total)})"
    return f"{value} for {side.group}{counts}"


def _subject(verdict: Verdict, gap: Gap) -> str:
    subject = (
        "the rate of favorable decisions"
        if verdict.of_negative_decisions
        else f"the {measure_title(verdict.measure)}"
    )
    if verdict.measure == "outcome_rate":
        subject += ", score for score,"
    if verdict.pools_segments:
        subject = f"{subject.removesuffix(',')}, compared within segments,"
    if np.isnan(gap.score_low):
        return subject
    low, high = f"{gap.score_low:.12g}", f"{gap.score_high:.12g}"
    if np.isinf(gap.score_high):
        return f"at the threshold {low}, where they differ most, {subject}"
    digits = next(
        (n for n in range(3, 12) if f"{gap.score_low:.{n - 1}g}" != f"{gap.score_high:.{n - 1}g}"), 12
    )
    scores = (
        f"a score of {low}"
        if low == high
        else f"scores from {gap.score_low:.{digits}g} to {gap.score_high:.{digits}g}"
    )
    return f"at {scores}, {subject}"


def both_rates(verdict: Verdict, gap: Gap) -> str:
    sides = " and ".join(_side(side, verdict.measure) for side in gap.sides or ())
    return f"{_subject(verdict, gap)} is {sides}"


def _change(verdict: Verdict, gap: Gap, change: Change) -> str:
    assert gap.sides
    unit, (low, high) = verdict.measured.unit, gap.sides
    sizes = change.before[1] - change.before[0], high.value - low.value
    before, after = (f"{size * unit.scale:.{unit.digits}f}" for size in sizes)
    moves = (
        f"{side.group} went from {unit.figure(earlier)} to {unit.figure(side.value)}"
        for side, earlier in zip(gap.sides, change.before, strict=True)
    )
    return (
        f"since {change.since}, the gap in the {measure_title(verdict.measure)} between {low.group} and "
        f"{high.group} has gone from {before} to {after}{unit.suffix}. {', and '.join(moves)}"
    )


def _figures(verdict: Verdict, gap: Gap) -> str:
    check = verdict.check
    if verdict.evidence.change:
        return _change(verdict, gap, verdict.evidence.change)
    bounds = f"{(1 - check.alpha) * 100:g}% bounds"
    if gap.sides is None:
        measured = verdict.measured
        title = (
            f"{measured.title}, less what chance adds," if measured is MUTUAL_INFORMATION else measured.title
        )
        return (
            f"the {title} is {gap.difference:.3g}{measured.unit.suffix} "
            f"({bounds} {gap.lower:.3g} to {gap.upper:.3g})"
        )
    unit = verdict.measured.unit
    scale, digits = unit.scale, 2 if unit.is_share and gap.upper < 0.01 else unit.digits
    limit = None if check.max_difference is None else check.max_difference * scale
    size = apart_from(gap.difference * scale, limit, digits)
    text = (
        f"{both_rates(verdict, gap)}. "
        f"The gap is {size}{unit.suffix} ({bounds} {gap.lower * scale:.{digits}f} to "
        f"{gap.upper * scale:.{digits}f})"
    )
    if (least := check.tolerance.min_ratio) is not None:
        text += f" and the ratio {_ratio(gap, least, bounds)}"
    return text


def _ratio(gap: Gap, least: float, bounds: str) -> str:
    if np.isnan(gap.ratio):
        return "undefined"
    upper = f"{gap.ratio_upper:.2f}" if np.isfinite(gap.ratio_upper) else "infinity"
    text = f"{apart_from(gap.ratio, least, 2)} ({bounds} {gap.ratio_lower:.2f} to {upper})"
    return f"{text}, or {apart_from(1 / gap.ratio, least, 2)} the other way round" if gap.ratio > 1 else text


def share_of_all(share: float, limit: float = 0.5) -> str:
    """In whole percent, unless that would round it onto the limit, onto nobody or onto everybody."""
    texts = [apart_from(share * 100, each, 0) for each in (0.0, limit * 100, 100.0)]
    return f"{max(texts, key=len)}%"


def covered_share(coverage: Coverage, least: float) -> str:
    if np.isnan(coverage.share):
        return "hidden"
    text = share_of_all(coverage.share, least)
    return f"about {text}" if np.isnan(coverage.total) and coverage.cause else text


def cause_text(coverage: Coverage, weight_kind: str | None) -> str:
    """Why most of those who are not covered took no part."""
    if coverage.cause is None:
        return ""
    some_of = "some rows"
    if not np.isnan(coverage.lost):
        some_of = f"{share_of_all(coverage.lost / coverage.total)} of {_COUNTED[weight_kind]}"
        if weight_kind != "sampling":
            some_of += f" ({count(coverage.lost)} of {count(coverage.total)})"
    return {
        "no_group": f"{coverage.cause.of} is unknown for {some_of}",
        "no_value": f"{coverage.cause.of}s are missing for {some_of}",
        "not_compared": f"there is no other group, or next to none, to compare with for {some_of}",
        "too_small": f"segments too small to tell their gap from noise hold {some_of}",
        "undecided": f"segments that could not be decided hold {some_of}",
        "no_period": f"the source has no period for {some_of}",
    }[coverage.cause.kind]


def _remedy(cause: Cause) -> str:
    return {
        "no_group": "Check the join or the source that fills that column",
        "no_value": f"Check what fills the {cause.of} column, or judge a period that has its {cause.of}s",
        "not_compared": "Judge more rows, or use fewer or wider segments",
        "too_small": "Judge more rows, use wider segments, or set `pool_segments`",
        "undecided": "See the verdicts of those segments",
        "no_period": "Fill in the period column, or leave such rows out with `where`",
    }[cause.kind]


def coverage_text(coverage: Coverage, least: float, weight_kind: str | None, is_segment: bool = False) -> str:
    """What a verdict rests on, where that is worth saying, and what to do where it is too little."""
    if coverage.cause is None or (coverage.is_enough and not coverage.share < NOTABLE_COVERAGE):
        return ""
    share = "part" if np.isnan(coverage.share) else covered_share(coverage, least)
    share += f" of {_COUNTED[weight_kind]}"
    text = f"{'Over all segments, the' if is_segment else 'The'} comparison covers {share}"
    cause = cause_text(coverage, weight_kind)
    if not coverage.lost > 0.99 * (1 - coverage.share) * coverage.total:
        cause = f"the largest cause is that {cause}"
    if coverage.is_enough:
        return f"{text}: {cause}."
    accept = " If that is meant, lower `min_coverage`." if coverage.share else ""
    return f"{text}, and `min_coverage` is {least * 100:g}%: {cause}. {_remedy(coverage.cause)}.{accept}"


def _coverage_of(verdict: Verdict) -> str:
    evidence, is_segment = verdict.evidence, verdict.segment != ALL_SEGMENTS
    cause = evidence.coverage.cause
    has_own_reason = evidence.is_beyond or any(each.effect != "warning" for each in evidence.problems)
    is_told = (
        cause and cause.kind not in ("no_group", "no_value", "no_period") and not evidence.coverage.share
    )
    if is_told and has_own_reason and not is_segment:
        return ""
    weight_kind = verdict.plan.panel.spec.weight_kind
    return coverage_text(evidence.coverage, verdict.check.min_coverage, weight_kind, is_segment)


def _breaches(verdict: Verdict) -> str:
    """Every group that fails, unless the figures have led with the only one."""
    names, gap = [breach.group for breach in verdict.breaches], verdict.evidence.gap
    leading = (
        [side.group for side in gap.sides[: 2 if verdict.evidence.change else 1]] if gap and gap.sides else []
    )
    if not names or (len(names) == 1 and names[0] in leading):
        return ""
    more = " `gaps()` has them all." if len(names) > _MOST_BREACHES and verdict.measured.is_by_group else ""
    return f"In breach: {listing(names, _MOST_BREACHES)}.{more}"


def place(verdict: Verdict) -> str:
    return verdict.attribute + ("" if verdict.segment == ALL_SEGMENTS else f" in {verdict.segment}")


def periods_text(verdict: Verdict) -> str:
    if verdict.scope is None:
        return ""
    return f"{verdict.scope.periods} alone" if verdict.is_of_newest else verdict.scope.periods


def heading(verdict: Verdict) -> str:
    when = "" if verdict.scope is None else f" ({periods_text(verdict)})"
    return f"{verdict.check.display_name} {OUTCOMES[verdict.status]} for {place(verdict)}{when}"


def reasons(verdict: Verdict) -> list[str]:
    """Why the status is what it is, beyond the figures."""
    evidence, found = verdict.evidence, []
    if evidence.is_beyond and verdict.status != "fail":
        too_small = "There are too few rows to tell that from noise."
        found.append(too_small if evidence.is_too_small else "Noise can explain that.")
    elif verdict.status == "inconclusive" and evidence.coverage.is_enough and not evidence.problems:
        found.append("There are too few rows to certify that every gap is within it.")
    if verdict.is_of_newest and verdict.status == "pass" and not verdict.certified:
        found.append("One period alone fails only when it is surely beyond that, and unlike earlier ones.")
    texts = [*found, *(problem.text for problem in evidence.problems), _coverage_of(verdict)]
    return [text for text in (_breaches(verdict), *texts, *verdict.plan.notes) if text]


def sentence(verdict: Verdict, in_place_of_figures: str = "", addition: str = "") -> str:
    gap = verdict.evidence.gap
    if verdict.check.needs_history and verdict.status == "pass":
        in_place_of_figures = f"no gap in the {measure_title(verdict.measure)} has surely changed for good"
    if figures := _figures(verdict, gap) if gap else in_place_of_figures:
        tolerance = tolerance_text(verdict.check, verdict.measured.unit)
        opening = f"{heading(verdict)}: {figures}; the tolerance is {tolerance}."
    else:
        opening = f"{heading(verdict)}: the {measure_title(verdict.measure)} could not be compared."
    if surest := verdict.evidence.surest:
        opening += f" The surest gap: {_figures(verdict, surest)}."
    return " ".join([opening, *reasons(verdict), addition]).rstrip()
