"""A run from start to verdict. It knows nothing of pytest."""
