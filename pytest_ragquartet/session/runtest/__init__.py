"""Runs one item on its row."""
