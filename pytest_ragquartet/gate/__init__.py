"""The gate: from scores and thresholds to outcomes. Nothing here does I/O."""
