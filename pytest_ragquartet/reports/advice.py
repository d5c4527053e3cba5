"""What each diagnosis is called, and what to do about it."""

from pytest_ragquartet.gate.verdict import HEALTHY, LOW

# The cause of a row that failed though its scores did not.
OWN_TEST = "own_test"
_WORDS = {
    OWN_TEST: ("Your own test", "it failed in the test's own body"),
    "should_refuse": ("Should refuse", "fix the prompt, as this question has no answer"),
    "retrieval_miss": ("Retrieval miss", "fix the search, not the prompt"),
    "hallucination": ("Hallucination", "fix the prompt or the model, not the search"),
    "evasive": ("Evasive answer", "the search was fine, so fix the prompt or the model"),
    "unanswered": ("Unanswered", "either half may be at fault; add labels to tell"),
    "noisy_context": ("Noisy context", "tokens are wasted; retrieve fewer or better chunks"),
}
# What a row is called when it has no fault, or no scores to tell one by.
_PLAIN = {HEALTHY: "Healthy", "error": "Not scored", "skipped": "Skipped"}


def advice(diagnosis: str) -> str:
    if diagnosis in _WORDS:
        return _WORDS[diagnosis][1]
    return "" if diagnosis in _PLAIN else "the score is under its threshold"


def title(diagnosis: str) -> str:
    if diagnosis in _WORDS:
        return _WORDS[diagnosis][0]
    return _PLAIN.get(diagnosis, f"Low {diagnosis.removeprefix(LOW)}")


def headline(diagnosis: str) -> str:
    return f"{title(diagnosis)}: {advice(diagnosis)}."
