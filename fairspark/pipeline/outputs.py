"""The places that a run or a command will write to, checked before any row is read."""

import os
import re
from pathlib import Path

from fairspark.errors import ConfigError
from fairspark.report.saving import require_reachable
from fairspark.sources.listing import SUFFIXES, local_path, suffix_of, would_list
from fairspark.sources.s3 import is_s3, kind_of, open_bytes, require_bucket
from fairspark.sources.source import Source

Place = str | os.PathLike[str]

# How results, proxies, a policy and a page begin.
_OUR_START = re.compile(rb'\{\s*"(status|version|format_version)": |<!DOCTYPE html>|\Z')


def require_free(data: Source | str, *files: Place | None, store: str | None = None) -> None:
    """Refuse a place where a write would fail, or would replace or join the data. Nothing is made."""
    objects = [str(file) for file in files if is_s3(file)]
    for place in objects:
        _require_free_object(data, place, [*objects, *filter(None, [store])])
    if store and re.match("s3[an]?://", store):
        _require_outside(data, store, f"s3://{store.partition('://')[2]}/runs/any.parquet")
    targets = [(file, Path(file).absolute()) for file in files if file and not is_s3(file)]
    for file, target in targets:
        require_reachable(str(file))
        _require_writable(file, target, is_folder=False)
        _require_outside(data, file, target)
        if target.is_file():
            _require_no_data(file, str(target.resolve()))
    # A device such as /dev/stdout takes any number of outputs.
    kept = {
        number: each.resolve()
        for number, (_, each) in enumerate(targets)
        if each.is_file() or not each.exists()
    }
    folders = []
    if store and not store.startswith("table:") and (folder := local_path(store)):
        _require_writable(store, Path(folder), is_folder=True)
        _require_outside(data, store, Path(folder, "runs", "any.parquet"))
        folders = [Path(folder).resolve()]
    for number, target in kept.items():
        others = [*folders, *(each for other, each in kept.items() if other != number)]
        if any(each.is_relative_to(target) for each in others):
            raise ConfigError(f"cannot write {targets[number][0]}: another output needs that name.")


def _require_free_object(data: Source | str, place: str, outputs: list[str]) -> None:
    _require_outside(data, place, place)
    if sum(f"{each}/".startswith(f"{place}/") for each in outputs) > 1:
        raise ConfigError(f"cannot write {place}: another output needs that name.")
    require_bucket(place)
    try:
        if (kind := kind_of(place)) == "Directory":
            raise ConfigError(f"cannot write {place}: that is a folder.")
        if kind == "File":
            _require_no_data(place, place)
    except OSError as error:
        if "ACCESS_DENIED" not in str(error):  # A role may have the right to write there, and none to look.
            raise ConfigError(f"cannot write {place}: {error}") from None


def _require_no_data(place: Place, file: str) -> None:
    """It may be a file of a catalog's table, the target of a link in the source, or the config."""
    if suffix_of(file) in (*SUFFIXES, "yaml", "yml", "db", "sqlite", "duckdb"):
        with open_bytes(file) as stream:
            if not _OUR_START.match(stream.read(100)):
                raise ConfigError(
                    f"cannot write {place}: that file is no earlier output, and may be data. "
                    "Choose another name, or delete it."
                )


def _require_writable(place: Place, target: Path, is_folder: bool) -> None:
    nearest = next(each for each in (target, *target.parents) if os.path.exists(each))
    must_be_folder = is_folder or nearest != target
    if nearest.is_dir() != must_be_folder:
        raise ConfigError(f"cannot write {place}: {nearest} is {'no' if must_be_folder else 'a'} folder.")
    if not os.access(nearest.parent if nearest.is_file() else nearest, os.W_OK):
        raise ConfigError(f"cannot write {place}: Permission denied.")


def _require_outside(data: Source | str, place: Place, target: Place) -> None:
    source = data if isinstance(data, Source) else Source(path=data)
    for relation in (source, *source.join):
        # A run from the store needs none of the source's variables, so they may be unset.
        path = os.path.expandvars(relation.path or "")
        if would_list(path, relation.text_options, target):
            raise ConfigError(
                f"cannot write {place}: that is where the data is read from ({relation.path}). "
                "Choose another place."
            )
