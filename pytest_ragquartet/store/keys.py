"""What identifies a request to a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_ragquartet.judgements import Task
from pytest_ragquartet.text import digest


@dataclass(frozen=True)
class Fingerprint:
    """All that decides a reply and nothing else. Each text is there as a digest."""

    parts: Mapping[str, Any]
    key: str

    @classmethod
    def of(
        cls, task: Task, judge: str, label: str | None, recipe_digest: str, sample: int = 0
    ) -> "Fingerprint":
        inputs = {name: digest(value) for name, value in vars(task).items()}
        asked = {"task": task.kind, "judge": judge, "judge_label": label, "prompt": recipe_digest}
        return cls.from_parts({**asked, **inputs, "sample": sample})

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> "Fingerprint":
        return cls(parts, digest(parts))

    @property
    def subject(self) -> object:
        """What two requests share when one is the other with some input changed."""
        return self.parts.get("question") or self.parts.get("claims") or self.parts.get("arguments")

    def differences(self, other: "Fingerprint") -> list[str]:
        return [
            name
            for name in {**self.parts, **other.parts}
            if self.parts.get(name) != other.parts.get(name)
        ]
