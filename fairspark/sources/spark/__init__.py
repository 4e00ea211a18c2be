"""The sources that Spark reads, filters or joins."""
