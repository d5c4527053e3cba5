"""The means and the rows that moved, commit by commit."""
