"""The arithmetic of the quartet."""
