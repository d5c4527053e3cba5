"""Pipelines: the system under test."""
