"""Drafts rows from the questions in a log."""
