"""Tells a label that is out of date from a search that missed."""
