"""CSV and JSON through Spark's reader. Every value stays text, so `01` is not `1` and `0,7` is not null."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.errors import ConfigError, InputError, listing
from fairspark.model.marks import SKIPPED, Skipped
from fairspark.model.values import MISSING
from fairspark.spark.columns import quoted
from fairspark.spark.session import refuse

_CSV = {"header": "true", "escape": '"', "nullvalue": MISSING}  # An unnamed column needs a name to match.
_STRICT_CSV = {"mode": "FAILFAST", "columnpruning": "false", "enforceschema": "false", "inferschema": "false"}
_STRICT_JSON = {"mode": "FAILFAST", "primitivesasstring": "true"}


@dataclass(frozen=True)
class Layout:
    """The columns of some files, and the options to read them with."""

    fields: Sequence[T.StructField]
    options: Mapping[str, str]

    def finish(self, frame: DataFrame, names: Sequence[str], added: Sequence[Column]) -> DataFrame:
        """The files' own columns, checked as they are read, and the added ones."""
        return frame.select(*map(quoted, names), *added)


class _TextLayout(Layout):
    def finish(self, frame: DataFrame, names: Sequence[str], added: Sequence[Column]) -> DataFrame:
        texts = {field.name for field in self.fields if isinstance(field.dataType, T.StringType)}
        return frame.select(
            *(_well_encoded(name) if name in texts else quoted(name) for name in names), *added
        )


class _CsvLayout(_TextLayout):
    def finish(self, frame: DataFrame, names: Sequence[str], added: Sequence[Column]) -> DataFrame:
        if _is_multiline(self.options):
            # An unclosed quote takes in the rest of the file, which parses if it opens in the last column.
            separator = self.options.get("sep") or self.options.get("delimiter") or ","
            lines = F.slice(F.split(F.col(quoted(names[-1])), "\n"), 2, 1)
            has_a_row = F.exists(
                lines, lambda line: F.size(F.split(line, f"\\Q{separator}\\E")) == len(names)
            )
            unclosed = refuse(_file(), f" has a quote in column {names[-1]!r} that is not closed. Close it.")
            frame = frame.where(F.when(has_a_row, unclosed).otherwise(True))
        is_blank = F.trim(F.concat_ws("", *map(quoted, names))) == ""
        return super().finish(
            frame, names, [*added, F.when(is_blank, int(Skipped.BLANK)).otherwise(0).alias(SKIPPED)]
        )


def csv_layout(
    session: SparkSession, first_file: str, options: Mapping[str, str], given: Sequence[str]
) -> Layout:
    """`given` are the names of files with no header."""
    settings = _strict(_CSV | ({"header": "false"} if given else {}) | dict(options), _STRICT_CSV)
    top = session.read.options(**settings | {"header": "false"}).csv(first_file)
    names = list(given) or top.columns
    if settings["header"].lower() == "true" and not given:
        names = [name or settings["nullvalue"] for name in top.first() or ()]
    if not names:
        raise InputError(f"{first_file} is empty: it has no column names and no rows.")
    if repeated := [repr(name) for name, n in Counter(map(str.lower, names)).items() if n > 1]:
        raise InputError(
            f"the header of {first_file} repeats {listing(repeated)}, which Spark cannot read. "
            "Rename the copies, or copy the file to this machine."
        )
    if len(names) == 1 and set(names[0]) & set(";\t|,\0"):
        raise InputError(
            f"{first_file} reads as one column, {names[0]!r:.80}. Set the option `sep` or `encoding`."
        )
    return _CsvLayout([T.StructField(name, T.StringType()) for name in names], settings)


def json_layout(session: SparkSession, files: list[str], options: Mapping[str, str]) -> Layout:
    settings = _strict(options, _STRICT_JSON)
    if _is_multiline(settings):
        others = session.read.text(files, wholetext=True).where(~F.col("value").rlike(r"\A\uFEFF?\s*\["))
        if found := others.select(_file()).first():
            raise InputError(
                f"{found[0]} is not one JSON array, so with `multiLine` Spark would read only its first "
                "record. Leave that option out for JSON Lines."
            )
    return _TextLayout(
        list(session.read.options(**settings, recursivefilelookup="true").json(files).schema), settings
    )


def _strict(options: Mapping[str, str], needed: Mapping[str, str]) -> dict[str, str]:
    if options.get("mode", "FAILFAST").upper() != "FAILFAST":
        raise ConfigError("the option `mode` would drop or blank faulty rows uncounted. Leave it out.")
    return {**options, **needed}


def _is_multiline(options: Mapping[str, str]) -> bool:
    return options.get("multiline", "").lower() == "true"


def _file() -> Column:
    return F.col("_metadata.file_path")


def _well_encoded(name: str) -> Column:
    """Spark reads any bytes that do not fit the encoding as one character, which would merge groups."""
    column = F.col(quoted(name))
    advice = f" has bytes in column {name!r} that do not fit its encoding. Set the option `encoding`."
    return F.when(column.contains("\ufffd"), refuse(_file(), advice)).otherwise(column).alias(name)
