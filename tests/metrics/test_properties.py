"""What holds for any input: the cache key, and the range of each metric."""

from hypothesis import given
from hypothesis import strategies as st

from pytest_ragquartet.engine.builtin import pytest_ragquartet_metrics
from pytest_ragquartet.metrics.matching import match_labels
from pytest_ragquartet.model import Case, Claim, Context, RagOutput, is_score
from pytest_ragquartet.protocols import Sample
from pytest_ragquartet.store.cache import Fingerprint
from pytest_ragquartet.tasks import CheckClaims, CheckReference, ReadAnswer, Reading
from pytest_ragquartet.tasks.check_claims import check_claims
from pytest_ragquartet.tasks.check_reference import check_reference
from pytest_ragquartet.tasks.read_answer import read_answer

# Few letters, so that inputs which differ only in where they are split are tried.
texts = st.text('a,"\n', max_size=3)
some = st.lists(texts, max_size=2).map(tuple)
tasks = (
    st.builds(ReadAnswer, texts, texts)
    | st.builds(CheckClaims, some, some)
    | st.builds(CheckReference, texts, texts, some)
)
requests = st.tuples(tasks, texts, st.none() | texts, texts)


@given(st.lists(requests, max_size=30))
def test_requests_share_a_key_only_if_they_are_the_same(requests):
    assert len({Fingerprint.of(*request).key for request in requests}) == len(set(requests))


@given(st.lists(st.text("ab ", min_size=1).filter(str.strip), min_size=1), st.text(), st.integers())
def test_line_ends_and_ids_are_not_in_the_key(lines, name, number):
    def keys(newline, id):
        text = newline.join(lines)
        case = Case(id=str(id), question=text, reference=text, line=number)
        output = RagOutput(text, [Context(text, id)])
        asked = (
            read_answer(case, output),
            check_claims(case, Reading("answered", 1, ("c",)), output),
        )
        return [
            Fingerprint.of(next(each), "", None, "").key
            for each in (*asked, check_reference(case, output))
        ]

    assert keys("\n", name) == keys("\r\n", number)


ids = st.sampled_from("abcd")
prose = st.lists(
    st.sampled_from(["not", "30", "days", "Go on.", "\u8fd4", "-", " "]), max_size=40
).map(" ".join)
cases = st.builds(
    Case,
    id=st.just("a"),
    question=st.just("?"),
    relevant_ids=st.lists(ids, unique=True).map(tuple),
    evidence=st.none()
    | st.lists((prose | st.text()).filter(str.strip), min_size=1, max_size=3).map(tuple),
    answerable=st.booleans(),
)
chunks = st.lists(st.builds(Context, prose | st.text(), ids, st.none() | ids), max_size=5)
claims = st.lists(
    st.builds(Claim, texts, st.sampled_from(["supported", "unsupported"])), max_size=4
)


@given(cases, chunks, claims, st.floats(0, 1))
def test_every_metric_stays_from_0_to_1(case, chunks, claims, relevance):
    reading = Reading("answered", relevance, ())
    sample = Sample(case, RagOutput("a", chunks), reading, claims, match_labels(case, chunks))
    always = [m for m in pytest_ragquartet_metrics() if not m.hidden_if_unused]
    assert all(is_score(m.score(sample)) for m in always if m.applies(case))


@given(cases, chunks)
def test_evidence_that_was_retrieved_as_it_is_is_never_missing(case, chunks):
    if case.evidence:
        assert match_labels(case, [*chunks, *map(Context, case.evidence)]).missing == ()
