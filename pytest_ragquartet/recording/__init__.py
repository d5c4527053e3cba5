"""`rag_record`: keeps the results of the user's own model in the cache."""
