"""What each diagnosis is called, and what to do about it."""

from pytest_ragquartet.gate.verdict import LOW

_WORDS = {
    "should_refuse": ("Should refuse", "fix the prompt, as this question has no answer"),
    "retrieval_miss": ("Retrieval miss", "fix the search, not the prompt"),
    "hallucination": ("Hallucination", "fix the prompt or the model, not the search"),
    "evasive": ("Evasive answer", "the search was fine, so fix the prompt or the model"),
    "unanswered": ("Unanswered", "either half may be at fault; add labels to tell"),
    "noisy_context": ("Noisy context", "tokens are wasted; retrieve fewer or better chunks"),
}


def advice(diagnosis: str) -> str:
    return _WORDS[diagnosis][1] if diagnosis in _WORDS else "a custom metric is under its threshold"


def headline(diagnosis: str) -> str:
    title = _WORDS[diagnosis][0] if diagnosis in _WORDS else f"Low {diagnosis.removeprefix(LOW)}"
    return f"{title}: {advice(diagnosis)}."
