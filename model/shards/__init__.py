"""WebDataset and Parquet shards, as `unicap dataset` and training read them. Nothing is ever unpickled."""
