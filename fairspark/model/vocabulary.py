"""What a tally keeps of its table's values, beside the counts."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fairspark.model.answers import Found

Order = tuple[str, ...]  # The values of an ordered category, from first to last.


@dataclass(frozen=True)
class Vocabulary:
    """`answers` has the values of the label and the decision, by role. `orders` is by column.

    `skipped` counts the rows that are no part of the table, such as blank ones. All add up to the same in
    any order, so none depends on how a table was split.
    """

    answers: Mapping[str, Found] = field(default_factory=dict)
    orders: Mapping[str, frozenset[Order]] = field(default_factory=dict)
    skipped: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def merge(cls, parts: Iterable["Vocabulary"]) -> "Vocabulary":
        answers: dict[str, Counter[str]] = defaultdict(Counter)
        orders: dict[str, frozenset[Order]] = defaultdict(frozenset)
        skipped = Counter[str]()
        for part in parts:
            skipped.update(part.skipped)
            for role, found in part.answers.items():
                answers[role].update(found)
            for column, own in part.orders.items():
                orders[column] |= own
        return cls({role: dict(found) for role, found in answers.items()}, dict(orders), dict(skipped))

    def to_json(self) -> str:
        orders = {column: sorted(own) for column, own in self.orders.items()}
        return json.dumps(
            {"answers": self.answers, "orders": orders, "skipped": self.skipped}, sort_keys=True
        )

    @classmethod
    def from_json(cls, text: str) -> "Vocabulary":
        fields = json.loads(text)
        orders = {column: frozenset(map(tuple, own)) for column, own in fields["orders"].items()}
        return cls(fields["answers"], orders, fields.get("skipped", {}))
