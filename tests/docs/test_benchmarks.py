import pytest
from contenders import Job, Ours
from project import Project
from sandbox import stats_of, stub

from pytest_ragquartet.model import QUARTET


def test_generated_rows_pass_on_the_stub_in_two_short_requests_each(
    project: Project, monkeypatch: pytest.MonkeyPatch
) -> None:
    job = Job(rows=4)
    project.no_conftest()
    project.settings(f'pipeline = "recorded"\nmetrics = {list(QUARTET)}')
    project.golden(*job.each_row())
    with stub(Ours.rules) as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        result = project.gate()
        stats = stats_of(url)
    result.assert_outcomes(passed=job.rows)
    assert stats.requests == 2 * job.rows
    assert stats.prompt_chars <= 9000 * job.rows
