"""Rows of a baseline, and a real git repository to keep them in."""

from project import git

from pytest_ragquartet.baseline_row import (
    HashedChunk,
    HashedClaim,
    HashedText,
    JudgeVersion,
    Snapshot,
)
from pytest_ragquartet.gate.snapshots import text_hash
from pytest_ragquartet.model import RowKey
from pytest_ragquartet.store.baseline import read_baseline, write_baseline

JUDGE = JudgeVersion("judge-a", "1", {"faithfulness": "1"})


def snapshot(id, recall=1.0, faithfulness=1.0, answer="Yes.", got=("a",), variant=None, **fields):
    scores = {"context_recall": recall, "faithfulness": faithfulness}
    verdict = "supported" if faithfulness == 1 else "unsupported"
    usual = {
        "key": RowKey("golden.jsonl", id, variant),
        "scores": scores,
        "low": tuple(name for name, score in scores.items() if score < 0.8),
        "retrieved": tuple(HashedChunk(id=name, hash=text_hash(name)) for name in got),
        "relevant": (0,) if recall else (),
        "answer": HashedText(text_hash(answer), answer),
        "claims": (HashedClaim(text_hash(answer), answer, verdict=verdict),),
        "inputs": "0",
        "judge": JUDGE,
    }
    return Snapshot(**usual | fields)


class Repository:
    def __init__(self, folder):
        self.folder = folder
        self.file = folder / ".ragquartet/baseline.jsonl"
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments, check=True):
        return git("-C", self.folder, *arguments, check=check)

    def commit(self, subject, rows=None):
        if rows is not None:
            write_baseline(self.file, rows)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)

    def merge(self, base, ours, theirs, *options):
        """Whether two branches from `base` merge with no conflict."""
        self.commit("base", base)
        self.git("checkout", "-q", "-B", "other")
        self.commit("theirs", theirs)
        self.git("checkout", "-q", "main")
        self.commit("ours", ours)
        return self.git("merge", "--no-edit", *options, "other", check=False).returncode == 0

    @property
    def rows(self):
        return list(read_baseline(self.file, "baseline.jsonl").values())
