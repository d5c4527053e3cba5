"""Sends requests to a judge, within the limits on retries, concurrency and cost."""
