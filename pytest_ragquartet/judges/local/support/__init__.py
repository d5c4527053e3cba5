"""Checks whether the passages support each claim."""
