"""Controls for reading files: inferred options, raw rows and a joined second file."""
