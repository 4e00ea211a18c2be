"""Tallies and verdicts, kept period by period."""
