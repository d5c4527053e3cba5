"""Turns golden sets into pytest items."""
