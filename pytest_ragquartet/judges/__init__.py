"""Judges: they turn a task into a judgement."""
