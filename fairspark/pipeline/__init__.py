"""A scheduled run: its config, and the steps from its source to its reports."""
