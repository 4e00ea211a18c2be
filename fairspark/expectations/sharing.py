"""How the expectations of one run come to share a scan.

GX asks every expectation for its dependencies before it validates any, and hands all of them the same
runtime configuration. Each leaves its request there, and the first to be validated answers them all.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from great_expectations.core.id_dict import IDDict
from great_expectations.execution_engine.sqlalchemy_execution_engine import SqlAlchemyExecutionEngine

from fairspark.model.settings import Settings

_KEY = "fairspark"

Answerer = Callable[[Any, Sequence[Any]], Sequence[Any]]


@dataclass(frozen=True)
class Request:
    """`answer_all(table, [settings, ...])` gives an answer, or an error as a value, for each."""

    answer_all: Answerer
    domain: dict[str, Any]
    settings: tuple[Settings, ...]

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


def _rows(engine: Any, domain: dict[str, Any]) -> Any:
    rows = engine.get_domain_records(domain)
    if not isinstance(engine, SqlAlchemyExecutionEngine):
        return rows
    from fairspark.sources.sql.database import Database
    from fairspark.sources.sql.opening import Selected

    return Selected(Database.of(engine.engine, engine.get_connection), rows)
