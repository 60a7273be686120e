"""`features`: a CSV or Parquet file for each recording, made by some other program."""
