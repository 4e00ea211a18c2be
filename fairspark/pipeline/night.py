"""What a scheduled run judges for one period: its windows, the period alone, and drift."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import median

from fairspark.checks.base import Check
from fairspark.checks.drift import Drift, drift_verdicts, needs_of
from fairspark.checks.evidence import Problem
from fairspark.checks.judging import Judging
from fairspark.checks.newest import Newest
from fairspark.checks.rule import decide
from fairspark.checks.verdict import Scope, Verdict
from fairspark.errors import ConfigError
from fairspark.measures.catalog import AUC
from fairspark.measures.panel import Panels
from fairspark.measures.timeline import LOOK_BACK
from fairspark.model import periods
from fairspark.model.marks import Skipped
from fairspark.model.tally import Tally
from fairspark.pipeline.config import Config
from fairspark.pipeline.history import History
from fairspark.results import Audit

_FEW_ROWS, _FEWEST_USUAL_ROWS = 0.1, 100
_LONGEST_BREAK = 4  # Periods.
_LATE_LABELS = Problem("If labels come late, set `label_delay`.", "warning")


@dataclass(frozen=True)
class Night:
    """`span` is judged together. Without one, that is done for each of the config's windows.

    `withdrawn` are stored periods that the source no longer has, and `undated` its rows with no period.
    """

    config: Config
    history: History
    last: str
    span: Sequence[str] | None = None
    undated: int = 0
    withdrawn: Collection[str] = ()
    _panels: dict[tuple[str, str], Panels] = field(default_factory=dict, init=False)

    def audit(self) -> Audit:
        """Its tally is that of the longest window."""
        config, whole, verdicts = self.config, self._spans(of_labels=False)[-1], list[Verdict]()
        self._panels_of(whole).tally.refuse_lone_classes(["decision"] if config.label_delay else None)
        for check in config.checks:
            verdicts += self._of_drift(check) if isinstance(check, Drift) else self._of_spans(check)
        about = {"window": self._extent(whole)}
        if self._awaits_labels:
            about["checks that need labels judge"] = self._extent(self._spans(of_labels=True)[-1])
        if missing := [period for period in self.judged if period not in self.history.known]:
            about["missing periods"] = periods.in_words(missing)
        withdrawn = [period for period in self.judged if period in self.withdrawn]
        obstacles = [withdrawn_text(withdrawn)] if withdrawn else []
        obstacles += (
            []
            if self.last in self.history.known and self.last not in withdrawn
            else [no_rows_text(self.last)]
        )
        return Audit.of_verdicts(self._panels_of(whole), config.checks, verdicts, about, obstacles)

    @property
    def judged(self) -> list[str]:
        """The periods of its windows."""
        due = self._spans(of_labels=True)[-1] if self._awaits_labels else []
        return list(dict.fromkeys([*due, *self._spans(of_labels=False)[-1]]))

    @property
    def _awaits_labels(self) -> bool:
        return bool(self.config.label_delay) and any(check.needs_label for check in self.config.checks)

    def _end(self, of_labels: bool) -> str:
        if not (of_labels and self.config.label_delay):
            return self.last
        due = periods.ending_at(self.last, self.config.label_delay + 1)[0]
        # A weekend or a holiday has no rows whose labels could be due.
        return (self.history.present(periods.ending_at(due, _LONGEST_BREAK + 1)) or [due])[-1]

    def _spans(self, of_labels: bool) -> list[list[str]]:
        """The shortest first."""
        end = self._end(of_labels)
        if self.span is None and self.config.window:
            return [periods.ending_at(end, size) for size in self.config.window]
        return [
            [period for period in self.span or () if periods.order_of(period) <= periods.order_of(end)]
            or [end]
        ]

    def _panels_of(self, span: Sequence[str]) -> Panels:
        if (key := (span[0], span[-1])) not in self._panels:
            tally = self.history.total(span)
            skipped = {
                **tally.vocabulary.skipped,
                **({Skipped.UNDATED.rows: self.undated} if self.undated else {}),
            }
            self._panels[key] = Panels(replace(tally, vocabulary=replace(tally.vocabulary, skipped=skipped)))
        return self._panels[key]

    def _of_spans(self, check: Check) -> Iterator[Verdict]:
        spans = self._spans(check.needs_label)
        for span in reversed(spans):
            if check.needs_label and span is spans[-1]:
                self._panels_of(span).tally.refuse_lone_classes()
            scope, problems = Scope(len(span), periods.in_words(span)), self._problems(span)
            yield from placed(Judging(check, self._panels_of(span)).verdicts(), scope, problems)
        end, has_windows = spans[0][-1], self.span is None and len(spans[0]) > 1
        is_one_of_several = len(self.history.present(spans[-1])) > 1 and not self._problems([end])
        if has_windows and self.config.newest_period and is_one_of_several:
            newest = self._newest(spans[-1])
            hint = [_LATE_LABELS] if check.needs_label and not self.config.label_delay else []
            yield from newest.verdicts(check, hint)

    def _newest(self, window: Sequence[str]) -> Newest:
        end = window[-1]
        timeline = cache(
            lambda has_bins: self.history.timeline(
                periods.latest(self.history.known, end, LOOK_BACK), has_bins
            )
        )
        return Newest(
            end, Panels(self.history.total([end])), self._panels_of(window), timeline, self._shortfall(window)
        )

    def _shortfall(self, window: Sequence[str]) -> list[Problem]:
        """A quiet Sunday is compared with other Sundays too."""
        people = [_people(tally) for tally in self.history.flat(window).values()]
        if people[-1] >= _FEW_ROWS * (usual := median(people)) or usual < _FEWEST_USUAL_ROWS:
            return []
        *earlier, end = periods.ending_at(window[-1], LOOK_BACK + 1)
        *turns, own = periods.turns_of([*earlier, end])
        alike = [period for period, turn in zip(earlier, turns, strict=True) if turn == own and any(turns)]
        usual = median([_people(tally) for tally in self.history.flat(alike).values()] or [usual])
        if people[-1] >= _FEW_ROWS * usual or usual < _FEWEST_USUAL_ROWS:
            return []
        return [
            Problem("It has under a tenth of the rows of a usual period. Was it loaded in full?", "blocking")
        ]

    def _of_drift(self, check: Drift) -> Iterator[Verdict]:
        by_end: dict[str, list[str]] = {}
        for measure in check.measure_names(self.config.spec):
            by_end.setdefault(self._end("label" in needs_of(measure)), []).append(measure)
        for end, measures in by_end.items():
            if check.since and periods.has_calendar(end) and not periods.has_calendar(check.since):
                raise ConfigError(f"Drift's `since` is {check.since!r}. Write it as {self.last} is written.")
            known = periods.latest(self.history.known, end, LOOK_BACK)
            known = [period for period in known if periods.is_within(period, check.since, None)]
            timeline = self.history.timeline(known, has_bins=AUC.name in measures)
            for verdict in drift_verdicts(check, timeline, measures):
                yield from placed([verdict], verdict.scope, self._problems([end]))

    def _problems(self, span: Sequence[str]) -> list[Problem]:
        if span[-1] not in self.history.known:
            return [last_is_missing(span[-1])]
        if any(period in self.withdrawn for period in span):
            return [Problem("It rests on stored periods that the source no longer has.", "blocking")]
        return []

    def _extent(self, span: Sequence[str]) -> str:
        return f"{periods.in_words(span)} ({len(self.history.present(span)):,} of {len(span):,} periods)"


def placed(
    verdicts: Iterable[Verdict], scope: Scope | None, problems: Sequence[Problem]
) -> Iterator[Verdict]:
    """As verdicts on some periods, with the problems of those."""
    for verdict in verdicts:
        if problems:
            evidence = replace(verdict.evidence, problems=(*problems, *verdict.evidence.problems))
            verdict = replace(
                verdict, evidence=evidence, status=decide(evidence, verdict.check.rule), certified=False
            )
        yield replace(verdict, scope=scope)


def last_is_missing(period: str) -> Problem:
    return Problem(f"The last period, {period}, has no rows.", "blocking")


def no_rows_text(period: str) -> str:
    return f"There are no rows for {period}, and earlier periods cannot open the gate in its place."


def withdrawn_text(withdrawn: Sequence[str]) -> str:
    return (
        f"The store holds {periods.in_words(withdrawn)}, for which the source no longer has any rows. "
        "If those were withdrawn, remove them with `fairspark forget` or `Store.delete`. If they were only "
        "archived, judge with `--from-store`, or `from_store=True`."
    )


def _people(tally: Tally) -> float:
    return float(
        tally.cells["weight"].sum() / len(tally.spec.groups)
        if tally.spec.weight_kind == "frequency"
        else tally.rows
    )
