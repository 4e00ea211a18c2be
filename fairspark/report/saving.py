"""Writing a report to a file."""

import os
from pathlib import Path
from uuid import uuid4

from fairspark.errors import ConfigError


def require_writable(path: str | os.PathLike[str], is_folder: bool = False) -> None:
    """Refuse a place that a later write would fail on. Nothing is made."""
    target = Path(path).expanduser().absolute() if is_folder else Path(path).absolute()
    nearest = next(each for each in (target, *target.parents) if os.path.exists(each))
    if nearest.is_dir() == (nearest == target and not is_folder):
        raise ConfigError(f"cannot write {path}: {nearest} is {'a' if nearest.is_dir() else 'no'} folder.")
    if not os.access(nearest.parent if nearest.is_file() else nearest, os.W_OK):
        raise ConfigError(f"cannot write {path}: Permission denied.")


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
