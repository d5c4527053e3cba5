import pytest


@pytest.mark.rag_rows(tags=["billing"])
@pytest.mark.rag_thresholds(context_precision=0.5, answer_relevance=0.8)
def test_answers_about_money_are_direct(quartet):
    assert quartet.stance != "partial"
