"""The cause of a Spark error in a line or two, without its Java stack."""

import re

# These enclose a message of our own that an expression raises.
REFUSAL_START, REFUSAL_END = "<<", ">> from fairspark"
_REFUSAL = re.compile(f"{REFUSAL_START}(.*?){REFUSAL_END}", re.DOTALL)
_CAUSE = re.compile(r"(?:Exception|Error): (.+)")
_JAVA_NAME = re.compile(r"\b(?:\w+\.){2,}\w+(?:Exception|Error): ")
_FILE = re.compile(r"(?:reading file|in file|CSV file:) (\S+?)\.?(?:\s|$)")

# What Spark says, in any version, and what to do about it. The first that matches is told.
_BAD_DATA = {
    r"CSV header does not conform|Number of column in CSV header": (
        "Spark reads CSV files by position, so all must have the same header. Mend them, or use Parquet."
    ),
    r"\[MALFORMED_\w+|Malformed records are detected|Malformed CSV record": (
        "A record is cut short, or has too few or too many fields. "
        "Mend it, or set the option `multiLine` if values or JSON arrays span lines."
    ),
    r"ChecksumException|Not a checksum file": (
        "The file does not match the hidden .crc file beside it. If it was rewritten, delete that."
    ),
    r"Illegal Parquet type|PARQUET_TYPE_ILLEGAL": (
        "Spark cannot read nanosecond timestamps. Write them as microseconds."
    ),
    r"Parquet column cannot be converted|PARQUET_COLUMN_DATA_TYPE_MISMATCH": (
        "A column's type differs between files, or is a nanosecond timestamp. Rewrite them with one type."
    ),
    r"\[(FAILED_READ_FILE|CANNOT_READ_FILE_FOOTER)|is not a Parquet file|Malformed ORC file": (
        "Check that the file is complete, and in the format that was given."
    ),
    r"\[(CAST_\w+|DIVIDE_BY_ZERO|ARITHMETIC_OVERFLOW|CANNOT_PARSE_TIMESTAMP|PATH_NOT_FOUND)": "",
    r"\bjava\.sql\.SQL\w*Exception|PSQLException": "",
}
_BAD_SETTINGS = {
    r"TABLE_OR_VIEW_NOT_FOUND": "For a Hive metastore, set spark.sql.catalogImplementation=hive.",
    r'No FileSystem for scheme "s3"': "Spark reads S3 as s3a://, with the jar hadoop-aws.",
    r"DATA_SOURCE_NOT_FOUND\W.*(delta|iceberg)": (
        "Give Spark the table's connector with --packages. "
        "With no `where` or `join`, the arrow engine needs none."
    ),
    r"No suitable driver|ClassNotFoundException|DATA_SOURCE_NOT_FOUND|No FileSystem for scheme": (
        "Give Spark the jar that it needs, with --jars or --packages. For JDBC, set the option `driver` too."
    ),
}


def explain(error: Exception, doing: str | None) -> str | None:
    """None where the error is not an expected one."""
    if not type(error).__module__.startswith(("pyspark", "py4j")):
        return None
    # PySpark shows the first line alone for some errors, and keeps their causes apart.
    stacks = (getattr(error, name, None) for name in ("_stackTrace", "stackTrace", "_stacktrace"))
    text = "\n".join([str(error), *filter(None, stacks)])
    if refusal := _REFUSAL.search(text):
        return refusal[1]
    for pattern, advice in ((_BAD_SETTINGS if doing else {}) | _BAD_DATA).items():
        if line := next((line for line in text.splitlines() if re.search(pattern, line)), None):
            return _message(doing or "read the table", line, text, advice)
    if doing is None:
        return None
    is_wrapped = type(error).__module__.startswith("py4j")
    causes = _CAUSE.findall(text) if is_wrapped else []
    return _message(doing, causes[-1] if causes else text.strip().partition("\n")[0], text, "")


def _message(doing: str, line: str, text: str, advice: str) -> str:
    cause = _JAVA_NAME.split(line)[-1].partition(" SQLSTATE")[0].strip(" :;")
    # Spark quotes the faulty record, which is some person's data.
    cause = re.sub(r"(in record parsing|CSV record): .*", r"\1", cause)[:400].rstrip(".")
    file = _FILE.search(text)
    where = f" The file is {file[1]}." if file and file[1] not in cause else ""
    return f"Spark could not {doing}: {cause}.{where} {advice}".rstrip()
