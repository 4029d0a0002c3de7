"""Infer each column's type from its text: numbers, dates or categories."""
