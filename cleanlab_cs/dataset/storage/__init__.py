"""Opens bytes wherever they are: on disk, inside an archive or a Parquet file, or at a URL."""
