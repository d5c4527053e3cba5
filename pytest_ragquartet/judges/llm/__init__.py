"""The judge that prompts a large language model."""
