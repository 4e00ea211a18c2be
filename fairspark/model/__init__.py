"""The data model: what to count, what values mean, and the tally that holds the counts."""
