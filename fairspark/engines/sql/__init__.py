"""The SQL engine: one grouped query inside a database, with no JVM."""
