"""Judges: each takes a task and gives its result."""
