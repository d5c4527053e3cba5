"""Measures a judge on answers that have labels."""
