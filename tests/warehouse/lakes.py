"""Lake tables that are written without Java."""

import pyarrow as pa

from tests.pipeline.gates import daily_table, with_dates

TABLE = with_dates(daily_table())[["id", "race", "sex", "s", "y", "day"]]
ROWS = pa.Table.from_pandas(TABLE, preserve_index=False).replace_schema_metadata()
ROWS = ROWS.cast(
    pa.schema([each.with_type(pa.string()) if each.name in ("race", "sex") else each for each in ROWS.schema])
)


def iceberg_catalog(folder, warehouse=None, **properties):
    from pyiceberg.catalog.sql import SqlCatalog

    uri, warehouse = f"sqlite:///{folder}/catalog.db", warehouse or f"file://{folder}"
    catalog = SqlCatalog("lake", uri=uri, warehouse=warehouse, **properties)
    catalog.create_namespace("lending")
    return catalog
