"""The names of the readable formats. This module imports nothing, so that `featsel --help` stays fast."""

READABLE_FORMATS = "CSV, text, Excel, ODS, Parquet, Feather, JSON, ARFF, Stata, SPSS or SAS"
