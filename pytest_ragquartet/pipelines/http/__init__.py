"""A pipeline behind an HTTP endpoint. Only a run that has one imports this."""
