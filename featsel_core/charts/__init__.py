"""Build Plotly figures from result records, as plain dicts that suit light and dark themes."""
