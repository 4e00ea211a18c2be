"""The committed runs of one name: which of them hold, and what all must agree on."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Any
from uuid import uuid4

from fairspark.errors import ConfigError, InputError, MergeError, listing
from fairspark.model.identity import differences
from fairspark.model.periods import are_alike, day_of, in_order
from fairspark.model.spec import ANSWER_ROLES, Spec
from fairspark.model.tally import Tally
from fairspark.model.values import fold, fold_answer
from fairspark.store.layout import FORMAT_VERSION
from fairspark.version import __version__

Run = dict[str, Any]
Runs = dict[str, Run]  # By period.

_STAMP = "%Y%m%dT%H%M%S%fZ"


def holding(name: str, records: Sequence[Run]) -> Runs:
    """The newest run of each period, in the order of periods. It may be one that deleted its period."""
    if (newest := max((run["format_version"] or 0 for run in records), default=0)) > FORMAT_VERSION:
        raise InputError(
            f"{name!r} is stored in format {newest}, and fairspark {__version__} reads "
            f"up to format {FORMAT_VERSION}. Upgrade fairspark."
        )
    by_period = {run["period"]: run for run in sorted(records, key=lambda run: run["run_id"])}
    return {period: by_period[period] for period in in_order(by_period)}


def new_run_id(now: datetime, earlier: Iterable[Run]) -> str:
    """Greater than every earlier one, even if this machine's clock is behind."""
    last = max((run["run_id"] for run in earlier), default=None)
    moment = max(now, begun_at(last) + timedelta(microseconds=1)) if last else now
    return f"{moment.strftime(_STAMP)}-{uuid4().hex[:12]}"


def rewritten_id(run_id: str, now: datetime) -> str:
    """For a copy of some runs, of which this is the newest. It is below that of any later save."""
    return "-".join([*run_id.split("-")[:2], new_run_id(now, ())])


def begun_at(run_id: str) -> datetime:
    return datetime.strptime(run_id.partition("-")[0], _STAMP).replace(tzinfo=timezone.utc)


def written_at(run_id: str) -> datetime:
    """Later than it began, if it is a copy."""
    return begun_at(run_id.split("-")[-2])


def spec_in(run: Run) -> Spec:
    return _parsed_spec(run["spec"])


@lru_cache(maxsize=64)
def _parsed_spec(text: str) -> Spec:
    return Spec(**json.loads(text))


def spec_of(name: str, runs: Runs) -> Spec | None:
    """That of the latest save. Earlier ones may differ from it in what changes no count."""
    try:
        texts = [run["spec"] for run in sorted(runs.values(), key=lambda run: run["run_id"])]
        specs = list(map(_parsed_spec, dict.fromkeys(reversed(texts))))
    except ConfigError as error:
        raise InputError(
            f"{name!r} is stored with a spec of a later release. Upgrade fairspark. {error}"
        ) from None
    for other in specs[1:]:
        refuse_other_spec(name, other, specs[0])
    return specs[0] if specs else None


def refuse_other_spec(name: str, stored: Spec, new: Spec) -> None:
    if stored is not new and (found := differences(stored, new)):
        raise MergeError(
            f"{name!r} is stored under another spec, so the counts would not add: {'; '.join(found)}. "
            "Use a new name and backfill it. A change of checks needs neither."
        )


def refuse_other_dating(name: str, runs: Runs, dating: Mapping[str, str | None] | None) -> None:
    """Under another column or zone, a row could be in two stored periods, or in none."""
    known = [json.loads(text) for text in dict.fromkeys(run["dating"] for run in runs.values()) if text]
    first, *others = [*known, *([dating] if dating else [])] or [{}]
    for key, other in ((key, other) for key in first for other in others):
        if fold(first[key]) != fold(other[key]):
            raise MergeError(
                f"{name!r} is stored with the `{key}` {first[key]!r}, not {other[key]!r}, so a row could "
                "count in two periods. Use a new name and backfill it."
            )


def refuse_other_spelling(name: str, runs: Runs, period: str) -> None:
    """A day must not be stored both as 2027-01-02 and as 20270102."""
    days = [each for each in runs if day_of(each)] if day_of(period) and period not in runs else []
    if days and not any(are_alike(each, period) for each in days):
        raise MergeError(
            f"the days of {name!r} are stored as {days[-1]} is written, so {period} could be stored twice. "
            "Ask for it in that spelling."
        )


def refuse_other_negatives(name: str, runs: Runs, new: Sequence[tuple[str, Tally]]) -> None:
    """Periods that do not add must not be stored together, whether or not one window holds them."""
    texts = {period: run["negatives"] or "{}" for period, run in runs.items()}
    texts |= {period: json.dumps(tally.negatives) for period, tally in new}
    negatives = [
        (json.loads(text), period) for text, period in {text: p for p, text in texts.items()}.items()
    ]
    for role in ANSWER_ROLES:
        taken = {fold_answer(own[role]): (own[role], period) for own, period in negatives if role in own}
        if len(taken) > 1:
            found = listing([f"{value!r} in period {period}" for value, period in taken.values()])
            raise MergeError(
                f"the periods of {name!r} would take different values for the negative {role}: {found}. "
                f"List those that count as 0 in `negative_{role}`, "
                "and those that mean unknown in `missing_values`."
            )
