"""The Spark engine: built-in expressions over any DataFrame, classic or Connect."""
