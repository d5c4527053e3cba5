"""A fault that overlapping rows may cause, and that must not be blamed on the service at once."""

from pytest_ragquartet.errors import RowError


class Strained(Exception):
    """A service was busy or out of reach. `fault` is the row's error if the call was alone."""

    def __init__(self, fault: RowError) -> None:
        self.fault = fault
