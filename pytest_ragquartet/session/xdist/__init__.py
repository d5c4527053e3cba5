"""Connects the workers of pytest-xdist with their controller."""
