"""The adapter between pytest and the gate."""
