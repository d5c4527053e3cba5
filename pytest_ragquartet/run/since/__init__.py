"""`--rag-since`: what a branch gives up, against the commit that it started from."""
