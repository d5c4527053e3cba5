"""Ends a run: the verdict, the summary and the files."""
