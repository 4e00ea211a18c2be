"""Engines count. `table` is what each must do, and `interpreting` decides what the counts mean."""
