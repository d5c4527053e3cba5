"""Reads an answer: its stance, its relevance and its claims."""
