"""`citation_accuracy`: whether each citation points at a passage that supports its sentence."""
