"""One reader for each format of local file."""
