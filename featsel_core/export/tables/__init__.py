"""Export tables as CSV, Excel or Parquet."""
