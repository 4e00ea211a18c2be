"""The Arrow engine: tables in memory and local files, batch by batch, with no JVM."""
