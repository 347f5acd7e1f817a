"""Storage of results: paths, Parquet files, checksums, publishing and stored studies."""
