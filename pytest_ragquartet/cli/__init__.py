"""The `ragquartet` command: what needs no test run."""
