"""SQL text that the row rules can compute with. Only numbers and fairspark's own column names go into it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Spelling = Callable[[float], str]
_CONDITIONS = ("AND", "OR", "<", "<=", ">", ">=", "=")


def _operator(symbol: str, reflected: bool = False) -> Callable[["Expression", Any], "Expression"]:
    def apply(self: "Expression", other: Any) -> "Expression":
        left, right = (other, self) if reflected else (self, other)
        text = f"({sql_of(left, self.spelling)} {symbol} {sql_of(right, self.spelling)})"
        return Expression(text, self.spelling, symbol in _CONDITIONS)

    return apply


@dataclass(frozen=True, eq=False)
class Expression:
    """`spelling` writes a double as its engine reads one."""

    text: str
    spelling: Spelling
    is_condition: bool = False

    def __str__(self) -> str:
        return self.text

    def __abs__(self) -> "Expression":
        return Expression(f"abs({self})", self.spelling)

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __mul__, __and__, __or__ = _operator("*"), _operator("AND"), _operator("OR")
    __lt__, __le__, __gt__, __ge__ = (_operator(symbol) for symbol in ("<", "<=", ">", ">="))
    __eq__ = _operator("=")  # type: ignore[assignment]


def sql_of(value: Expression | float, spelling: Spelling) -> str:
    return spelling(float(value)) if isinstance(value, float) else str(value)
