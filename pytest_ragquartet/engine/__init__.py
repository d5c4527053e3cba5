"""Scores rows: asks the judge, through the cache. Knows nothing of pytest."""
