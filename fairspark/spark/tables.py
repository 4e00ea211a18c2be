"""What a session's catalog says of a table, by statements that serverless platforms allow."""

from contextlib import suppress

from pyspark.sql import SparkSession

from fairspark.spark.session import quietly


def provider_of(session: SparkSession, table: str) -> str | None:
    """Its format in lower case, as `delta`. None for a view, or where the catalog does not tell."""
    with suppress(Exception), quietly():
        facts = {row[0]: row[1] for row in session.sql(f"DESCRIBE TABLE EXTENDED {table}").collect()}
        return str(facts["Provider"]).lower()
    return None
