"""PySpark warns about pandas 3 even where, as here, no pandas is involved."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_MESSAGE = "PySpark does not yet fully support pandas"
_FILTER = ("ignore", re.compile(_MESSAGE), Warning, None, 0)


@contextmanager
def without_pandas_warning() -> Iterator[None]:
    """Not by `catch_warnings`, with which two threads would leave each other's filters behind."""
    filters: Any = warnings.filters
    filters.insert(0, _FILTER)
    try:
        yield
    finally:
        with suppress(ValueError):  # The caller may have reset the filters meanwhile.
            filters.remove(_FILTER)
