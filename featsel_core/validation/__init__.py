"""Nested cross-validation, the permutation test, confidence intervals and selection stability."""
