"""How the expectations of one run come to share a scan.

GX asks every expectation for its dependencies before it validates any, and hands all of them the same
runtime configuration. Each leaves its request there, and the first to be validated answers them all.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from great_expectations.core.id_dict import IDDict
from great_expectations.execution_engine.sqlalchemy_execution_engine import SqlAlchemyExecutionEngine

from fairspark.model.marks import SUBSET
from fairspark.model.settings import Settings

_KEY = "fairspark"

Answerer = Callable[..., Sequence[Any]]


@dataclass(frozen=True)
class Request:
    """`answer_all(table, [settings, ...])` gives an answer, or an error as a value, for each.

    If it `takes_subsets`, a third argument may name the column that marks each one's rows.
    """

    answer_all: Answerer
    domain: dict[str, Any]
    settings: tuple[Settings, ...]
    takes_subsets: bool = False

    @property
    def scan(self) -> Hashable:
        return self.answer_all, IDDict(self.domain).to_id()

    @property
    def key(self) -> Hashable:
        return self.scan, *(each.model_dump_json() for each in self.settings)


class Run:
    """The requests and answers of one validation. Nothing outlives it: DataFrames share a batch's id."""

    def __init__(self, configuration: dict[str, Any]) -> None:
        self._configuration = configuration
        self._waiting: dict[Hashable, dict[Hashable, Request]] = defaultdict(dict)
        self._answers: dict[Hashable, Any] = {}

    @classmethod
    def of(cls, configuration: dict[str, Any] | None) -> "Run":
        if configuration is None:
            return cls({})
        run: Run | None = configuration.get(_KEY)
        # GX validates with copies. The original after an answer means that a caller is using it again.
        if run is None or (run._answers and run._configuration is configuration):
            run = configuration[_KEY] = cls(configuration)
        return run

    def __deepcopy__(self, _: object) -> "Run":
        return self

    def announce(self, request: Request) -> None:
        if (key := request.key) not in self._answers:
            self._waiting[request.scan][key] = request

    def answer(self, request: Request, engine: Any) -> Any:
        self.announce(request)
        if (
            request.key not in self._answers
            and request.takes_subsets
            and isinstance(engine, SqlAlchemyExecutionEngine)
        ):
            with suppress(Exception):  # One wrong condition must not fail the others, which then go apart.
                self._answer_all_conditions(request, engine)
        if request.key not in self._answers:
            together = self._waiting.pop(request.scan)
            try:
                table = _rows(engine, request.domain)
                answers = request.answer_all(table, [each.settings for each in together.values()])
            except Exception as error:  # Kept, so that a scan that failed is not tried again for each.
                answers = [error] * len(together)
            self._answers.update(zip(together, answers, strict=True))
        if isinstance(answer := self._answers[request.key], Exception):
            raise answer
        return answer

    def _answer_all_conditions(self, request: Request, engine: Any) -> None:
        """In one query, as a warehouse charges for each."""
        batch = {"batch_id": request.domain["batch_id"]}
        alike = {
            scan: (first.domain, together)
            for scan, together in self._waiting.items()
            for first in list(together.values())[:1]
            if first.answer_all is request.answer_all and first.domain["batch_id"] == batch["batch_id"]
        }
        if len(alike) < 2:
            return
        conditions, subsets, requests = dict[str | None, Any](), list[str | None](), dict[Hashable, Request]()
        for domain, together in alike.values():
            mark = None if domain["row_condition"] is None else f"{SUBSET} {len(conditions)}"
            conditions[mark] = mark and engine.get_domain_records(domain).whereclause
            subsets += [mark] * len(together)
            requests |= together
        table = replace(_rows(engine, batch), conditions=conditions)
        answers = request.answer_all(table, [each.settings for each in requests.values()], subsets)
        self._answers.update(zip(requests, answers, strict=True))
        for scan in alike:
            del self._waiting[scan]


def _rows(engine: Any, domain: dict[str, Any]) -> Any:
    rows = engine.get_domain_records(domain)
    if not isinstance(engine, SqlAlchemyExecutionEngine):
        return rows
    from fairspark.sources.sql.database import Database
    from fairspark.sources.sql.opening import Selected

    return Selected(Database.of(engine.engine, engine.get_connection), rows)
