from fairspark.sources import files
from fairspark.sources.listing import list_files
from fairspark.sources.parts import Wanted


def open_files(path, expected=(), format=None, options=None):
    return files.open_files(list_files(str(path), format), expected, options)


def read(path, *names, format=None, **options):
    """The named columns as lists. `#` marks a numeric column, and `/` a nested field."""
    wanted = [Wanted(tuple(name.lstrip("#").split("/")), name.startswith("#")) for name in names]
    rows = open_files(path, [".".join(column.path) for column in wanted], format=format, options=options)
    columns = [[] for _ in names]
    for part in rows.parts:
        for batch in part.read(wanted):
            for column, array in zip(columns, batch, strict=True):
                column += array.to_pylist()
    return columns


def save(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path
