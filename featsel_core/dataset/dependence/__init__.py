"""Detect dependent samples: duplicate rows, clusters, synthetic samples and serial correlation."""
