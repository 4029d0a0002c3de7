"""The metric registry, and the functions that score predictions."""
