"""The embedded judge: small open models on the CPU, and no key."""

from pytest_ragquartet.judges.local.local_judge import LocalJudge

__all__ = ["LocalJudge"]
