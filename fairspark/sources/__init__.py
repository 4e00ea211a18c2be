"""From whatever a user calls a table to its rows. `opening` is the one way in."""
