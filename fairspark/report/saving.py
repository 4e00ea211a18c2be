"""Writing a report to a file."""

import os
from pathlib import Path
from uuid import uuid4

from fairspark.errors import ConfigError


def save(text: str, path: str | os.PathLike[str] | None) -> str:
    """Replace the file in one step, so that nobody reads half a report. Returns the text."""
    if path is None:
        return text
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # Such as /dev/stdout, which must not be replaced.
            target.write_text(text, encoding="utf-8")
            return text
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid4().hex}.tmp")
        draft.write_text(text, encoding="utf-8")
        draft.replace(target)
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror}.") from None
    return text
