"""When a few rows are as good as none, so that one stray row cannot disarm a guard."""

from typing import Any

FEW = 10
_OUTNUMBERED = 100


def is_next_to_none(few: Any, others: Any) -> Any:
    """Of numbers of people, or of arrays of them."""
    return (few < FEW) & (few * _OUTNUMBERED < others)
