"""Tables in a SQL database, as queries that the database itself will run."""
