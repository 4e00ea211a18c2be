"""Objects at s3:// addresses, through `pyarrow.fs`, as AWS's usual environment variables direct."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from glob import has_magic
from itertools import takewhile
from typing import Any, NamedTuple

import pyarrow as pa

from fairspark.errors import ConfigError

SCHEME = "s3://"
REQUESTS_AT_ONCE = 16
_PATIENCE = {"connect_timeout": 10, "request_timeout": 60}  # In seconds. Arrow's own are 1 and 3.


class S3Settings(NamedTuple):
    """What is None is left to AWS's own search: a profile, or the machine's role."""

    endpoint: str | None
    region: str | None
    access_key: str | None
    secret_key: str | None
    session_token: str | None

    @classmethod
    def now(cls) -> "S3Settings":
        def first(*names: str) -> str | None:
            return next(filter(None, (os.environ.get(f"AWS_{name}") for name in names)), None)

        endpoint = first("ENDPOINT_URL_S3", "ENDPOINT_URL")
        # With no region, libraries ask Amazon for the bucket's, even if the bucket is elsewhere.
        region = first("REGION", "DEFAULT_REGION") or ("us-east-1" if endpoint else None)
        return cls(
            endpoint, region, first("ACCESS_KEY_ID"), first("SECRET_ACCESS_KEY"), first("SESSION_TOKEN")
        )

    def named(self, *names: str) -> dict[str, str]:
        """Those that are set, under another library's names for the five."""
        return {name: value for name, value in zip(names, self, strict=True) if value}


def is_s3(path: object) -> bool:
    return isinstance(path, str) and path.startswith(SCHEME)


def located(address: str) -> tuple[Any, str]:
    """The file system, and its own path for the address."""
    path = address.removeprefix(SCHEME).rstrip("/")
    bucket = path.partition("/")[0]
    if not re.fullmatch(r"[\w.-]+", bucket) or re.search(r"\?(endpoint_override|region|scheme)=", path):
        raise ConfigError(
            "an S3 address is s3://BUCKET/PATH. Give any endpoint, region and keys in AWS_ENDPOINT_URL, "
            "AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return _file_system(S3Settings.now(), bucket), path


@lru_cache(maxsize=16)
def _file_system(settings: S3Settings, bucket: str) -> Any:
    from pyarrow import fs

    named = settings.named("endpoint_override", "region", "access_key", "secret_key", "session_token")
    if ("access_key" in named) != ("secret_key" in named):
        raise ConfigError("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither.")
    if settings.endpoint is None:  # A bucket may lie in another region than the job.
        with suppress(OSError):
            named["region"] = fs.resolve_s3_region(bucket)
    return fs.S3FileSystem(**named, **_PATIENCE)


def open_bytes(path: str) -> pa.NativeFile:
    """An object, or else a local file."""
    if not is_s3(path):
        return pa.OSFile(path)
    system, key = located(path)
    return system.open_input_file(key)


def write_object(address: str, content: bytes | pa.Buffer, kind: str = "application/octet-stream") -> None:
    """It appears whole or not at all."""
    system, key = located(address)
    with system.open_output_stream(key, compression=None, metadata={"Content-Type": kind}) as stream:
        stream.write(content)


def kind_of(address: str) -> str:
    """`File`, `Directory` or `NotFound`."""
    system, key = located(address)
    return str(system.get_file_info(key).type.name)


def require_bucket(address: str) -> None:
    """A role that may not look at the bucket itself may still use its own folder."""
    bucket = "/".join(address.split("/")[:3])
    with suppress(OSError):
        if kind_of(bucket) == "NotFound":
            raise ConfigError(f"there is no bucket {bucket}. Check its name, and AWS_ENDPOINT_URL.")


def objects_in(address: str, is_deep: bool = True) -> dict[str, int]:
    """The size of each object below an address."""
    from pyarrow import fs

    system, key = located(address)
    found = system.get_file_info(fs.FileSelector(key, allow_not_found=True, recursive=is_deep))
    return {SCHEME + each.path: each.size for each in found if each.is_file}


class S3Storage:
    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        self._listed: list[str] = []

    def files(self, root: str, pattern: Sequence[str]) -> Iterable[str]:
        system, key = located(root)
        top = system.get_file_info(key)
        start = "/".join([root, *takewhile(lambda name: not has_magic(name), pattern[:-1])])
        is_file = top.is_file and top.size  # Some tools mark a folder with an empty object of its name.
        found = {root: top.size} if is_file else objects_in(start)
        self._listed += [] if is_file else [start]
        self._sizes |= found
        return found

    def size(self, file: str) -> int:
        return self._sizes[file]

    def holding(self, folders: Sequence[str], names: Sequence[str]) -> tuple[str, str] | None:
        """A folder that was listed takes no request."""
        asked = set(folders)
        for name in names:
            telling = re.compile(f"(.*)/{re.escape(name).replace(re.escape('*'), '[^/]*')}(/|$)")
            for found in filter(None, map(telling.match, self._sizes)):
                if found[1] in asked:
                    return found[1], name
        unlisted = (
            each for each in folders if not any(f"{each}/".startswith(f"{top}/") for top in self._listed)
        )
        return next(((folder, name) for folder in unlisted for name in names if _has(folder, name)), None)

    def text(self, file: str) -> str:
        with suppress(OSError), open_bytes(file) as stream:
            return str(stream.read().decode(errors="replace"))
        return ""


def _has(folder: str, name: str) -> bool:
    inner, _, last = name.rpartition("/")
    with suppress(OSError):  # A folder above the data may be closed to this user. That of the data is not.
        if inner:
            inside = objects_in(f"{folder}/{inner}", is_deep=False)
            return any(fnmatchcase(each.rpartition("/")[2], last) for each in inside)
        return kind_of(f"{folder}/{name.rstrip('*')}") != "NotFound"
    return False
