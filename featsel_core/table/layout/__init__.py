"""Locate the table in a grid: its header, data rows, titles and totals."""
