"""Libraries that only some users need."""

import re
from importlib.metadata import PackageNotFoundError, version

from fairspark.errors import ConfigError

_OLDEST = {"sqlalchemy": (2, 0), "deltalake": (1, 8), "pyiceberg": (0, 12), "apprise": (1, 9)}


def is_installed(package: str) -> bool:
    try:
        return tuple(map(int, re.findall(r"\d+", version(package))[:2])) >= _OLDEST[package]
    except PackageNotFoundError:
        return False


def require_installed(package: str, purpose: str, otherwise: str = "") -> None:
    if not is_installed(package):
        oldest = ".".join(map(str, _OLDEST[package]))
        raise ConfigError(f'{purpose} needs a library. Run `pip install "{package}>={oldest}"`{otherwise}.')
