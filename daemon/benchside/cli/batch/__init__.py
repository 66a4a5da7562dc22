"""`analyze --each`: one result for each of many files, on all cores or on a Dask cluster."""
