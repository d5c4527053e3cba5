"""Lists, downloads and runs the embedded judge's models."""
