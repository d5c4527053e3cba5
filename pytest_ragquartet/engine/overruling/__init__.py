"""Puts the verdicts of people in place of those of the judge."""
