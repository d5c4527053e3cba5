"""The statistics of the suite gate. They give the same figures on every machine."""
