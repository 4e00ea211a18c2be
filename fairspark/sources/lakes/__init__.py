"""Delta and Iceberg tables without Java. Their libraries read the logs."""
