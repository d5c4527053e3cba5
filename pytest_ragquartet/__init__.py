"""A pytest gate that stops a worse RAG system from being merged."""
