"""Fit the final model on a whole table, convert new rows to its encoding, and predict them."""
