"""What a statistician would point out about a table, whatever the verdicts say."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

from fairspark.checks.base import Check
from fairspark.checks.evidence import Side
from fairspark.checks.names import NamedGroups
from fairspark.checks.plan import Planner
from fairspark.checks.tolerance import Tolerance
from fairspark.checks.verdict import Verdict
from fairspark.checks.weighing import Terms, weigh
from fairspark.checks.wording import measure_title
from fairspark.errors import listing
from fairspark.measures.catalog import MEASURES, percent
from fairspark.measures.comparisons import of_plain_rate
from fairspark.measures.intervals import ALPHA
from fairspark.measures.panel import Panel, Panels
from fairspark.measures.rates import unlabelled_decision
from fairspark.measures.roc import area_under_curve
from fairspark.model import answers
from fairspark.model.tally import INFINITE_SCORE, NO_SCORE, UNKNOWN, Tally
from fairspark.model.values import MISSING, UNDECIDED_WORDS, UNKNOWN_WORDS, fold, fold_name

WHOLE_TABLE = "(all)"
_NOTABLE_GAP = 0.05
_NOTABLE_MISSING_GROUP = 0.05
_MOST_FOR_ALL_PAIRS = 300
_STRAY_MARKS = re.compile(r"[.,;](?!\d)")
_DECLINED = ("declin", "prefer not", "not disclosed", "undisclosed", "not provided", "not specified")


@dataclass(frozen=True)
class Finding:
    """`headline` holds no group's figures. `detail` may, of its `groups`."""

    kind: str
    attribute: str
    headline: str
    detail: str = ""
    groups: tuple[str | None, ...] = ()

    @property
    def message(self) -> str:
        return f"{self.headline} {self.detail}".strip()


def find(tally: Tally, panels: Panels, checks: Sequence[Check], verdicts: Sequence[Verdict]) -> list[Finding]:
    whole = panels.pooled[0]
    skipped = [
        Finding("skipped_rows", WHOLE_TABLE, f"Left out, as no part of the table: {kind} ({rows:,}).")
        for kind, rows in sorted(tally.vocabulary.skipped.items())
    ]
    if not whole.groups:
        return skipped
    found = [
        *skipped,
        *_about_settings(panels, checks),
        *_about_labels(whole, tally),
        *_about_coverage(whole, tally),
    ]
    found += _about_names(panels)
    for panel in panels.pooled:
        found += _about_groups(panels, panel, verdicts)
    if tally.refined:
        text = (
            "The scores are bunched too closely for the usual bins, so the table was scanned a second time."
        )
        found.append(Finding("second_pass", WHOLE_TABLE, f"{text} Setting `score_range` avoids that."))
    return found


def _real_gap(panels: Panels, panel: Panel, measure: str) -> tuple[Side, Side] | None:
    plan = Planner(panels, _MOST_FOR_ALL_PAIRS).plan(panel)
    if not plan.pair_count:
        return None
    family = 2 * plan.pair_count * len(panels.pooled)
    terms = Terms(Tolerance(_NOTABLE_GAP), ALPHA, family, MEASURES[measure].high_is_better)
    evidence = weigh(of_plain_rate(plan.panel, plan.pairs(), measure), plan, terms).evidence
    return evidence.gap.sides if evidence.gap and evidence.is_real else None


def _about_groups(panels: Panels, panel: Panel, verdicts: Sequence[Verdict]) -> Iterator[Finding]:
    spec, attribute = panel.spec, panel.attribute

    def gap_finding(kind: str, measure: str, headline: str) -> Iterator[Finding]:
        if sides := _real_gap(panels, panel, measure):
            rates = " and ".join(f"{percent(side.value)} for {side.group}" for side in sides)
            detail = f"The {measure_title(measure)} is {rates}."
            yield Finding(kind, attribute, headline, detail, tuple(side.group for side in sides))

    people = panel.people[~panel.is_named].sum()
    unknown = [column for column in panel.columns if panels.names[column].has_missing]
    is_told_elsewhere = len(panel.columns) > 1 and all((column,) in spec.groups for column in unknown)
    if people > _NOTABLE_MISSING_GROUP * panel.people.sum() and not is_told_elsewhere:
        headline = (
            f"Many rows have no {' or no '.join(unknown)}. They are judged as {MISSING}, and may hide a gap."
        )
        detail = f"That is {percent(people / panel.people.sum())}."
        yield Finding(
            "missing_groups", attribute, headline, detail, tuple(compress(panel.groups, ~panel.is_named))
        )
    if spec.label is None:
        return
    yield from gap_finding(
        "base_rates_differ",
        "base_rate",
        f"Base rates differ by {attribute}, so no useful but imperfect score can meet any two of "
        "independence, separation and sufficiency exactly.",
    )
    statuses = {
        v.status for v in verdicts if v.attribute == attribute and v.check.criterion == "independence"
    }
    if spec.has_decision and statuses and statuses <= {"pass", "warn"}:
        headline = f"Independence does not fail for {attribute}, but it ignores error rates, and they differ."
        for measure in ("true_positive_rate", "false_positive_rate"):
            if finding := next(gap_finding("errors_differ", measure, headline), None):
                yield finding
                break


def _about_labels(panel: Panel, tally: Tally) -> Iterator[Finding]:
    spec, cells = panel.spec, panel.cells
    if spec.label is None:
        return
    if spec.has_bins:
        areas = area_under_curve(panel)[0]
        if areas.total.sum() and areas.events.sum() < areas.others.sum() * 0.9:
            yield Finding(
                "reversed_score",
                WHOLE_TABLE,
                f"The score seems reversed: lower values of {spec.score!r} go with the positive label. "
                "It was not flipped. Check `positive_label`, or negate the score.",
            )
    if side := unlabelled_decision(panel):
        yield Finding(
            "selective_labels",
            WHOLE_TABLE,
            f"Hardly any row with a {side} decision has a label, so error rates are not identified: "
            "they describe the labelled rows only.",
        )
    if unlabelled := cells["rows"][cells["label"] == UNKNOWN].sum():
        text = f"{_rows(unlabelled, panel)} no label{_words_for_missing(tally, 'label')}."
        yield Finding("missing_labels", WHOLE_TABLE, f"{text} They count in acceptance rates only.")


def _words_for_missing(tally: Tally, role: str) -> str:
    assumed = answers.assumed_missing(tally.spec, role, tally.vocabulary.answers.get(role, {}))
    words = sorted(repr(text) for text in assumed if fold(text) != MISSING)
    return f", taking {listing(words)} for none" if words else ""


def _rows(rows: int, panel: Panel) -> str:
    return f"{rows:,} of {panel.cells['rows'].sum():,} rows {'has' if rows == 1 else 'have'}"


def _about_coverage(panel: Panel, tally: Tally) -> Iterator[Finding]:
    cells = panel.cells
    lacking = {
        "missing_scores": (cells["bin"] == NO_SCORE, "a null, NaN or missing score"),
        "infinite_scores": (cells["bin"] == INFINITE_SCORE, "an infinite score, which counts as missing"),
        "missing_decisions": (
            (cells["decision"] == UNKNOWN) & (panel.spec.decision is not None),
            f"no decision{_words_for_missing(tally, 'decision') if panel.spec.decision else ''}",
        ),
    }
    for kind, (where, text) in lacking.items():
        if rows := cells["rows"][where].sum():
            yield Finding(kind, WHOLE_TABLE, f"{_rows(rows, panel)} {text}.")


def _about_settings(panels: Panels, checks: Sequence[Check]) -> Iterator[Finding]:
    """A misspelt name does nothing, and its user must not think that it did."""
    texts = [
        f"`{setting}` names {name!r}, which matches no group. {hint}"
        for check in checks
        for setting, names in check.named_groups.items()
        for name, hint in NamedGroups(names, panels).unmatched.items()
        if fold_name(name) != MISSING or setting != "exclude"
    ]
    for column, names in panels.names.items():
        for setting, values in names.unmatched().items():
            if values:
                texts.append(
                    f"`{setting}` names {listing(list(map(repr, values)))}, which no row has in {column}."
                )
    yield from (Finding("unmatched_names", WHOLE_TABLE, text) for text in dict.fromkeys(texts))


def _about_names(panels: Panels) -> Iterator[Finding]:
    for column, names in panels.names.items():
        spellings = {key: each for key, each in names.spellings.items() if names.key(min(each)) != MISSING}
        if merged := [
            " = ".join(repr(text) for text, _ in each.most_common(4))
            for each in spellings.values()
            if len(each) > 1
        ]:
            text = f"Spellings in {column} that differ only in case, spacing, Unicode form or type"
            yield Finding("merged_spellings", column, f"{text} were merged: {listing(merged)}.")
        if similar := _alike_but_for_dots([key for key in spellings if names.key(key) == key]):
            pairs = [" and ".join(repr(names.shown(key)) for key in each) for each in similar]
            text = f"In {column}, these differ only in punctuation, and are judged apart: {listing(pairs)}."
            yield Finding("similar_names", column, f"{text} If they are one group, use `merge_groups`.")
        if garbled := [repr(text) for each in spellings.values() for text in each if "\ufffd" in text]:
            text = f"{listing(garbled)} in {column} was decoded wrongly, and may stand for several groups."
            yield Finding("garbled_names", column, f"{text} Read the source in its own encoding.")
        if column not in panels.spec.segments and (
            vague := [repr(names.shown(key)) for key in spellings if names.key(key) == key and _is_vague(key)]
        ):
            text = f"{listing(vague)} in {column} is judged as a named group."
            yield Finding(
                "unknown_as_group", column, f"{text} If it means unknown, list it in `missing_values`."
            )


def _alike_but_for_dots(keys: Sequence[str]) -> list[list[str]]:
    """Such as `White.` and `White`, or `U.S.` and `US`. Between digits, a dot is part of a number."""
    alike = defaultdict(list)
    for key in keys:
        alike[_STRAY_MARKS.sub("", key)].append(key)
    return [each for each in alike.values() if len(each) > 1]


def _is_vague(name: str) -> bool:
    return name in UNKNOWN_WORDS | UNDECIDED_WORDS or name.startswith(_DECLINED)
