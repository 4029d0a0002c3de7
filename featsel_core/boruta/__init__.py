"""Boruta all-relevant feature selection (Kursa and Rudnicki 2010)."""
