"""From a table to a tally or an audit."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from fairspark.checks.base import Check
from fairspark.engines.arrow import Progress
from fairspark.engines.median import split_at_median
from fairspark.engines.table import Engine, Table
from fairspark.errors import ConfigError, FairsparkError, LimitError, attempt, unwrap
from fairspark.measures.panel import Panels
from fairspark.measures.resolution import blurred_panels, plan_splits
from fairspark.results import Audit, as_checks
from fairspark.spec import Spec
from fairspark.tally import Tally

# Enough to see a reversed score, or a threshold on another scale than the scores.
_COARSE_RESOLUTION = 16


def scan(
    data: Any,
    spec: Spec | None = None,
    *,
    engine: Engine | None = None,
    progress: Progress | None = None,
    **fields: Any,
) -> Tally:
    """Count a table in one pass. Tallies of one spec add, and `Audit(tally, checks)` judges them.

    `data` is a Spark, pandas or Polars frame, an Arrow table, or the path of a file or folder. Give a
    `Spec`, or its fields as keywords. `engine="spark"` counts local files on Spark. The Arrow engine
    calls `progress` with the share that is done.
    """
    return unwrap(Table(data, engine, progress).tallies([_as_spec(spec, fields)])[0])


def audit(
    data: Any,
    spec: Spec | None = None,
    checks: Check | Iterable[Check] = (),
    *,
    engine: Engine | None = None,
    progress: Progress | None = None,
    **fields: Any,
) -> Audit:
    """Scan a table as `scan` does, and judge it. Scores too bunched for the usual bins take a second pass."""
    spec, checks = _as_spec(spec, fields), as_checks(checks)
    for check in checks:
        check.validate_for(spec)
    table = Table(data, engine, progress)
    tally = _resolved(table, unwrap(table.tallies([spec])[0]))
    source = {"source": os.fspath(data)} if isinstance(data, str | os.PathLike) else {}
    result = Audit(tally, checks, about={**source, "engine": table.route})
    if spec.score is not None:
        result.impact.recount = partial(split_at_median, table, tally)
    return result


def audit_each(data: Any, requests: Sequence[tuple[Spec, Check]]) -> list[Audit | FairsparkError]:
    """One audit for each spec and check, from one scan of a Spark DataFrame. A bad request fails alone.

    Specs that differ only in their groups are counted together, and with fine score bins only if a
    check judges scores. So the audits serve their verdicts and findings, but not the tables of scores.
    """
    table = Table(data, None, None)
    outcomes: dict[int, Audit | FairsparkError] = {}
    alike: dict[str, list[int]] = defaultdict(list)
    for number, (spec, check) in enumerate(requests):
        if error := attempt(partial(check.validate_for, spec)) or attempt(partial(table.validate, spec)):
            outcomes[number] = error
        else:
            alike[spec.model_dump_json(exclude={"groups"})].append(number)

    def needs_fine_bins(numbers: list[int]) -> bool:
        return any(
            check.judged_on(spec) == "score" for spec, check in (requests[number] for number in numbers)
        )

    def joint_spec(numbers: list[int]) -> Spec:
        spec = requests[numbers[0]][0]
        groups = [attribute for number in numbers for attribute in requests[number][0].groups]
        resolution = spec.resolution if needs_fine_bins(numbers) else min(spec.resolution, _COARSE_RESOLUTION)
        return spec.replace(groups=groups, resolution=resolution)

    def judge(tally: Tally, spec: Spec, check: Check) -> Audit:
        return Audit(
            tally.select(tally.spec.replace(groups=spec.groups)), check, about={"engine": table.route}
        )

    joint = [joint_spec(numbers) for numbers in alike.values()]
    for numbers, shared, counted in zip(alike.values(), joint, table.tallies(joint), strict=True):
        tally = (
            attempt(partial(_resolved, table, counted))
            if isinstance(counted, Tally) and needs_fine_bins(numbers)
            else counted
        )
        for number in numbers:
            if isinstance(tally, Tally):
                outcomes[number] = attempt(partial(judge, tally, *requests[number]))
            elif isinstance(tally, LimitError) and set(requests[number][0].groups) != set(shared.groups):
                # Another request's groups may be to blame.
                (outcomes[number],) = audit_each(data, [requests[number]])
            else:
                outcomes[number] = tally
    return [outcomes[number] for number in range(len(requests))]


def _as_spec(spec: Spec | None, fields: dict[str, Any]) -> Spec:
    if spec is None:
        return Spec(**fields)
    if not isinstance(spec, Spec):
        raise ConfigError("the second argument must be a Spec. Name the attributes with `groups=`.")
    return spec.replace(**fields) if fields else spec


def _resolved(table: Table, tally: Tally) -> Tally:
    """The tally itself, or one from a second pass that splits the bins that hide too much."""
    blurred = blurred_panels(Panels(tally)) if tally.spec.has_bins else []
    if not blurred:
        return tally
    finer = table.tallies([tally.spec], plan_splits(tally, blurred))[0]
    return tally if isinstance(finer, LimitError) else unwrap(finer)
