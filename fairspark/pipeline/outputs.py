"""The places that a run or a command will write to, checked before any row is read."""

import os
from pathlib import Path

from fairspark.errors import ConfigError
from fairspark.sources.listing import would_list
from fairspark.sources.source import Source

Place = str | os.PathLike[str]


def require_free(data: Source | str, *files: Place | None, store: str | None = None) -> None:
    """Refuse a place where a write would fail, or would replace or join the data. Nothing is made."""
    given = [file for file in files if file]
    for file in given:
        _require_writable(file, Path(file).absolute(), is_folder=False)
        _require_outside(data, file, Path(file))
    kept = [Path(file).resolve() for file in given if not Path(file).exists() or Path(file).is_file()]
    if len(set(kept)) < len(kept):
        raise ConfigError(f"cannot write two outputs to {given[-1]}. Give each a file of its own.")
    if store:
        folder = Path(store).expanduser().absolute()
        _require_writable(store, folder, is_folder=True)
        _require_outside(data, store, folder / "runs" / "any.parquet")


def _require_writable(place: Place, target: Path, is_folder: bool) -> None:
    nearest = next(each for each in (target, *target.parents) if os.path.exists(each))
    must_be_folder = is_folder or nearest != target
    if nearest.is_dir() != must_be_folder:
        raise ConfigError(f"cannot write {place}: {nearest} is {'no' if must_be_folder else 'a'} folder.")
    if not os.access(nearest.parent if nearest.is_file() else nearest, os.W_OK):
        raise ConfigError(f"cannot write {place}: Permission denied.")


def _require_outside(data: Source | str, place: Place, target: Path) -> None:
    source = data if isinstance(data, Source) else Source(path=data)
    for relation in filter(None, (source, source.join)):
        # A run from the store needs none of the source's variables, so they may be unset.
        path = os.path.expandvars(relation.path or "")
        if would_list(path, relation.text_options, target):
            raise ConfigError(
                f"cannot write {place}: that is where the data is read from ({relation.path}). "
                "Choose another place."
            )
