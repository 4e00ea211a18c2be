"""Bytes to text, in blocks of whole lines."""

import codecs
import io
import os
from collections.abc import Iterator, Mapping
from typing import TextIO

import charset_normalizer
import pyarrow as pa

from fairspark.errors import InputError, LimitError
from fairspark.sources.listing import CODECS
from fairspark.sources.parts import File
from fairspark.sources.s3 import is_s3, open_bytes

BLOCK = 1 << 22  # characters
LONGEST_LINE = 1 << 24
SAMPLE = 1 << 18

# Among all code pages, a few accents in a table of numbers are too little to go by.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def encoding_of(file: File, options: Mapping[str, str]) -> str:
    if "encoding" in options:
        return options["encoding"]
    with _bytes(file.path) as stream:
        sample = stream.read(SAMPLE)
    if len(sample) == SAMPLE:  # End on a whole character.
        sample = sample[: next((n for n in range(SAMPLE, 0, -4) if sample[n - 2 : n].isascii()), SAMPLE)]
    match = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(
            f"{file.path} is not UTF-8 text, and its encoding is unclear. "
            "Save it as UTF-8, or set the `encoding` option, as in encoding=cp1252."
        )
    return match.encoding


def open_text(file: str, encoding: str) -> TextIO:
    """The file's text, with no byte-order mark and with `\\n` for every kind of line end."""
    utf8 = codecs.lookup(encoding).name == "utf-8"
    return io.TextIOWrapper(_bytes(file), "utf-8-sig" if utf8 else encoding)


def blocks(text: TextIO, file: str, size: int | None = None) -> Iterator[str]:
    """The rest of the text, each block ending at the end of a line."""
    while block := text.read(size or BLOCK):
        rest = text.readline(LONGEST_LINE)
        if len(rest) == LONGEST_LINE:
            raise LimitError(f"{file} has a line of over {LONGEST_LINE:,} characters. Save it as Parquet.")
        yield block + rest


def _bytes(file: str) -> pa.NativeFile:
    codec = CODECS.get(os.path.splitext(file)[1].lower())
    return pa.input_stream(open_bytes(file), codec, buffer_size=BLOCK if is_s3(file) else 1 << 16)
