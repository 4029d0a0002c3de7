"""Recommend a feature subset from the validation results, and describe it.

Messages hold column names verbatim, so render them as plain text.
"""
