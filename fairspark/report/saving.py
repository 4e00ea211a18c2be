"""Writing a report to a file."""

import mimetypes
import os
from pathlib import Path
from uuid import uuid4

from fairspark.errors import ConfigError
from fairspark.sources.s3 import is_s3, write_object


def require_reachable(place: str) -> None:
    if "://" in place and not is_s3(place):
        raise ConfigError(f"cannot write {place}: give a file of this machine, or an s3:// address.")


def save(text: str, path: str | os.PathLike[str] | None) -> str:
    """Replace the file in one step, so that nobody reads half a report. Returns the text."""
    if path is None:
        return text
    target, name = Path(path), os.fspath(path)
    require_reachable(name)
    try:
        if is_s3(name):
            write_object(
                name, text.encode(), f"{mimetypes.guess_type(target.name)[0] or 'text/plain'}; charset=utf-8"
            )
            return text
        if target.exists() and not target.is_file():  # Such as /dev/stdout, which must not be replaced.
            target.write_text(text, encoding="utf-8")
            return text
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid4().hex}.tmp")
        draft.write_text(text, encoding="utf-8")
        draft.replace(target)
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror or error}.") from None
    return text
