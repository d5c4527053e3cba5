"""Proposes a golden set from documents and logs."""
