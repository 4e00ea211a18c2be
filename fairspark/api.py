"""From a table to a tally or an audit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from fairspark.checks.base import Check
from fairspark.checks.judged import as_checks
from fairspark.checks.judging import validate_for_one_table
from fairspark.engines.protocol import Progress
from fairspark.engines.refining import split_at_median, with_fine_bins
from fairspark.engines.table import EngineName, Table
from fairspark.errors import ConfigError, FairsparkError, LimitError, attempt
from fairspark.model.plan import Input, ScanPlan
from fairspark.model.spec import Spec
from fairspark.model.tally import Tally
from fairspark.results import Audit
from fairspark.sources.opening import as_source, secrets_of
from fairspark.sources.source import Source

if TYPE_CHECKING:  # It is slow to load.
    from fairspark.proxy.check import ProxyCheck

# Enough to see a reversed score, or a threshold on another scale than the scores.
_COARSE_RESOLUTION = 16


def scan(
    data: Any,
    spec: Spec | None = None,
    *,
    engine: EngineName | None = None,
    progress: Progress | None = None,
    **fields: Any,
) -> Tally:
    """Count a table in one pass. Tallies of one spec add, and `Audit(tally, checks)` judges them.

    `data` is a Spark, pandas or Polars frame, an Arrow table or dataset, a Delta or Iceberg table,
    the path of a file or folder, or a `Source`.
    Give a `Spec`, or its fields as keywords. `engine="spark"` counts local files on Spark. The Arrow
    engine calls `progress` with the share that is done.
    """
    spec = _as_spec(spec, fields)
    with secrets_of(data).hidden_in_errors():
        return Table(data, ScanPlan.of(spec).inputs, engine, progress).tally(spec)


def audit(
    data: Any,
    spec: Spec | None = None,
    checks: Check | Iterable[Check] = (),
    *,
    engine: EngineName | None = None,
    progress: Progress | None = None,
    **fields: Any,
) -> Audit:
    """Scan a table as `scan` does, and judge it. Scores too bunched for the usual bins take a second pass."""
    spec, checks = _as_spec(spec, fields), as_checks(checks)
    for check in checks:
        validate_for_one_table(check, spec)
    secrets, source = secrets_of(data), as_source(data)
    with secrets.hidden_in_errors():
        result = audit_table(Table(data, inputs_of(spec, checks), engine, progress), spec, checks)
    result.about = {
        **(source.about() if source else {}),
        **result.about,
        "engine": secrets.hide(result.about["engine"]),
    }
    return result


def inputs_of(spec: Spec, checks: Sequence[Check]) -> list[Input]:
    """The columns that an audit reads."""
    return [*ScanPlan.of(spec).inputs, *(each for check in _of_rows(checks) for each in check.inputs(spec))]


def validate_table(table: Table, spec: Spec, checks: Sequence[Check]) -> None:
    table.validate(spec)
    for check in _of_rows(checks):
        check.validate_table(table, spec)


def _of_rows(checks: Sequence[Check]) -> list["ProxyCheck"]:
    return [cast("ProxyCheck", check) for check in checks if check.needs_rows]


def audit_table(table: Table, spec: Spec, checks: Sequence[Check], counted: Tally | None = None) -> Audit:
    """`counted` is the table's tally, if that is known."""
    searched = {id(check): check.with_rows(table, spec) for check in _of_rows(checks)}
    tally, checks = (
        with_fine_bins(table, counted or table.tally(spec)),
        [searched.get(id(each), each) for each in checks],
    )
    result = Audit(tally, checks, about={**table.versions, "engine": table.engine.route})
    if spec.score is not None:
        result.impact.recount = partial(split_at_median, table, tally)
    return result


def read_spark(source: Source | str) -> Any:
    """A source's rows as a Spark DataFrame: the very rows that an audit of it counts."""
    from fairspark.sources.spark.opening import read_whole

    with secrets_of(source).hidden_in_errors():
        return read_whole(source.filled() if isinstance(source, Source) else Source(path=source))


def audit_each(
    data: Any, requests: Sequence[tuple[Spec, Check]], subsets: Sequence[str | None] = ()
) -> list[Audit | FairsparkError]:
    """One audit for each spec and check, from one scan on Spark or in a database. A bad request fails alone.

    Specs that differ only in their groups are counted together, and with fine score bins only if a
    check judges scores. So the audits serve their verdicts and findings, but not the tables of scores.
    `subsets` has, for each request, the column that marks its rows.
    """
    subsets = subsets or [None] * len(requests)
    table = Table(data, [each for spec, _ in requests for each in ScanPlan.of(spec).inputs])
    outcomes: dict[int, Audit | FairsparkError] = {}
    alike: dict[tuple[str | None, str], list[int]] = defaultdict(list)
    for number, (spec, check) in enumerate(requests):
        if error := attempt(partial(check.validate_for, spec)) or attempt(partial(table.validate, spec)):
            outcomes[number] = error
        else:
            alike[subsets[number], spec.model_dump_json(exclude={"groups"})].append(number)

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
        own = tally.select(tally.spec.replace(groups=spec.groups))
        return Audit(own, check, about={"engine": table.engine.route})

    joint = [joint_spec(numbers) for numbers in alike.values()]
    views = [table.within(subset) for subset, _ in alike]
    counted = table.tallies([view.marked(ScanPlan.of(spec)) for view, spec in zip(views, joint, strict=True)])
    for numbers, shared, view, tally in zip(alike.values(), joint, views, counted, strict=True):
        if isinstance(tally, Tally) and needs_fine_bins(numbers):
            tally = attempt(partial(with_fine_bins, view, tally))
        for number in numbers:
            if isinstance(tally, Tally):
                outcomes[number] = attempt(partial(judge, tally, *requests[number]))
            elif isinstance(tally, LimitError) and set(requests[number][0].groups) != set(shared.groups):
                # Another request's groups may be to blame.
                (outcomes[number],) = audit_each(data, [requests[number]], [subsets[number]])
            else:
                outcomes[number] = tally
    return [outcomes[number] for number in range(len(requests))]


def _as_spec(spec: Spec | None, fields: dict[str, Any]) -> Spec:
    if spec is None:
        return Spec(**fields)
    if not isinstance(spec, Spec):
        raise ConfigError("the second argument must be a Spec. Name the attributes with `groups=`.")
    return spec.replace(**fields) if fields else spec
