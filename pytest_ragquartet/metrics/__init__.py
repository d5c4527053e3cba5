"""The arithmetic of the built-in metrics."""
