"""`${NAME}` in a setting: filled in only where it is used, and taken out of whatever is shown."""

import os
import re
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import unquote, unquote_plus

from fairspark.errors import ConfigError, FairsparkError, listing

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = r"password|passwd|pwd|secret|token|credential|private_?key|(?:access|account|api)[._]?key|sig"
_IN_ADDRESS = re.compile(
    rf"://[^/:@\s]*:(\S+)@|:thin:\w+/(\S+)@|[?&;][\w.]*(?:{_SECRET_NAME})\w*=(\{{.*?\}}(?!\}})|[^&;]+)",
    re.IGNORECASE,
)
# Whatever a quote, an escape or an encoding may turn the marks between two letters or digits into.
_MARK = r"(?:%[0-9a-f]{2}|\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|[nrt])|&#?\w{2,6};|[^0-9a-z])"
_SHORT, _FRAGMENT = 8, 6


def fill(text: str) -> str:
    if unset := [name for name in dict.fromkeys(_VARIABLE.findall(text)) if name not in os.environ]:
        raise ConfigError(f"these environment variables are not set: {listing(unset)}.")
    return _VARIABLE.sub(lambda found: os.environ[found[1]], text)


class Secrets:
    """The values of the variables in some named settings, and any password that is written into them."""

    def __init__(self, settings: Iterable[tuple[str, str]]) -> None:
        self._variables: dict[str, str] = {}
        passwords = []
        for name, text in settings:
            values = {variable: os.environ.get(variable, "") for variable in _VARIABLE.findall(text)}
            self._variables |= {
                form: f"${{{key}}}" for key, value in values.items() for form in _forms(value)
            }
            filled = _VARIABLE.sub(lambda found: os.environ.get(found[1], ""), text)
            passwords += ["".join(groups) for groups in _IN_ADDRESS.findall(filled)]
            passwords += re.findall(r"://[^/:@]*:(.+)@", filled) if name == "url" else []  # With spaces too.
            named = [(name, filled), *values.items()]
            passwords += [value for key, value in named if re.search(_SECRET_NAME, key, re.IGNORECASE)]
        self._passwords = {
            form for each in passwords for form in (each, unquote(each), unquote_plus(each)) if form
        }

    def without_passwords(self, text: str) -> str:
        return _masked(text, dict.fromkeys(self._passwords, "***"))

    def hide(self, text: str) -> str:
        text = _masked(text, dict.fromkeys(self._passwords, "***") | self._variables)
        # A message that was cut short, or that splits an address amiss, shows a part of a password.
        for password in self._passwords:
            sizes = range(min(len(password) - 1, 64), _FRAGMENT - 1, -1)
            for piece in (
                password[at : at + size] for size in sizes for at in range(len(password) - size + 1)
            ):
                text = text.replace(piece, "***") if piece.lower() not in "password" else text
        return text

    @contextmanager
    def hidden_in_errors(self) -> Iterator[None]:
        """The error is raised anew, as its causes would still hold the secret."""
        try:
            yield
        except Exception as error:
            told = "".join(traceback.format_exception(error))
            if self.hide(told) == told:
                raise
            if isinstance(error, FairsparkError):
                raise type(error)(self.hide(str(error))) from None
            raise RuntimeError(self.hide(told)) from None


def _forms(value: str) -> set[str]:
    """A value as it is written, decoded and, if it is a path, resolved."""
    forms = {value, unquote(value)}
    if "/" in value and "://" not in value:
        forms |= {resolve(os.path.expanduser(value)) for resolve in (os.path.abspath, os.path.realpath)}
    return forms - {"", "/"}


def _pattern(secret: str) -> str:
    """Matches the secret in any letter case, however the marks in it are quoted."""
    pieces = re.split(r"([^0-9A-Za-z]+)", secret)
    if len(secret) < _SHORT or sum(map(len, pieces[::2])) < 4:  # Or messages would be garbled.
        return rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])"
    while not pieces[-1] or not pieces[0]:  # Marks at either end are matched as they are, where they are.
        pieces = pieces[:-2] if not pieces[-1] else pieces[2:]
    loose = "".join(
        f"{_MARK}{{1,{4 * len(piece) + 2}}}?" if place % 2 else piece for place, piece in enumerate(pieces)
    )
    return f"{re.escape(secret)}|{loose}"


def _masked(text: str, masks: Mapping[str, str]) -> str:
    secrets = sorted(masks, key=len, reverse=True)
    if not secrets:
        return text
    # A variable's own name is left alone, whatever its value.
    pattern = "|".join([r"(\$\{\w+\})", *(f"({_pattern(secret)})" for secret in secrets)])
    return re.sub(
        pattern,
        lambda found: found[1] or masks[secrets[(found.lastindex or 2) - 2]],
        text,
        flags=re.IGNORECASE,
    )
