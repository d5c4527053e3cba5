"""Runs the workflows' comment step against a stand-in for each host's API, on loopback."""

import json
import re
import subprocess
from http.server import BaseHTTPRequestHandler
from string import Template
from urllib.parse import parse_qs

import pytest
import yaml
from judge_server import LoopbackServer
from project import PATH, git

GITHUB, GITLAB = "/repos/o/r/issues", "/projects/3/merge_requests/7/notes"
ME = {"login": "github-actions[bot]", "id": 1}
OTHER = {"login": "other[bot]", "id": 2}


class Api(BaseHTTPRequestHandler):
    def answer(self):
        comments, (path, _, query) = self.server.comments, self.path.partition("?")
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        route = f"{self.command} {path}"
        if self.headers["Authorization"] != "Bearer dummy" or (sent and self.server.read_only):
            return self.send_error(403)
        if len(sent.get("body", "")) > 65536:
            return self.send_error(422)
        if route == "GET /user":
            reply = ME
        elif route in (f"GET {GITHUB}/7/comments", f"GET {GITLAB}"):
            page, size = (int(parse_qs(query)[name][0]) for name in ("page", "per_page"))
            reply = comments[(page - 1) * size : page * size]
        elif route in (f"POST {GITHUB}/7/comments", f"POST {GITLAB}"):
            comments.append(reply := {"id": len(comments), "user": ME, "author": ME, **sent})
        elif edit := re.fullmatch(rf"(?:PATCH {GITHUB}/comments|PUT {GITLAB})/(\d+)", route):
            (reply := comments[int(edit[1])]).update(sent)
        else:
            return self.send_error(404)
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = do_PUT = answer


@pytest.fixture
def api():
    server = LoopbackServer(Api)
    server.comments, server.read_only = [], False
    yield server
    server.stop()


@pytest.fixture(params=["github", "gitlab"])
def host(request):
    return request.param


@pytest.fixture
def post(project, ragquartet, api, host, monkeypatch, tmp_path_factory):
    """Runs the step of the project in `folder` on a report, with the values that the host gives."""
    git("init")
    context = {"api_url": api.url, "repository": "o/r", "event.number": "7", "token": "dummy"}
    given = {
        "CI_API_V4_URL": api.url,
        "CI_MERGE_REQUEST_PROJECT_ID": "3",
        "CI_MERGE_REQUEST_IID": "7",
        "RAGQUARTET_COMMENT_TOKEN": "dummy",
    }

    def run(report, folder="app"):
        project.settings("", name=f"{folder}/pyproject.toml")
        monkeypatch.chdir(project.path / folder)
        ragquartet("init", "--ci", host)
        [file] = project.path.glob(f".{host}/**/ragquartet-{folder}.yml")
        jobs = yaml.safe_load(file.read_text())
        if host == "github":
            step = jobs["jobs"]["comment"]["steps"][-1]
            script, slot = step["run"], re.compile(r"\$\{\{ github\.(\S+) }}")
            env = {k: slot.sub(lambda m: context.get(m[1], "x"), v) for k, v in step["env"].items()}
        else:
            job = jobs[f"ragquartet-{folder}:comment"]
            [script], values = job["script"], job["variables"].items()
            env = given | {k: Template(v).safe_substitute(given) for k, v in values}
        assert "${{" not in script
        work = tmp_path_factory.mktemp("job")
        if report is not None:
            (work / "rag-report").mkdir()
            (work / "rag-report/rag.md").write_text(report, "utf-8")
        options = {"cwd": work, "env": env | {"PATH": PATH}, "capture_output": True, "text": True}
        return subprocess.run(["bash", "-ec", script], **options)

    return run


def test_each_project_keeps_one_comment_of_its_own(api, post):
    post("First.")
    [mine] = api.comments
    assert mine["body"].endswith("\n\nFirst.")
    # On the second page, after a copy by another bot and other comments by the same one.
    others = [{"id": n, "user": ME, "author": ME, "body": "Coverage"} for n in range(120)]
    others[0] |= {"user": OTHER, "author": OTHER, "body": mine["body"]}
    api.comments[:] = [*map(dict, others), mine | {"id": 120}]
    post(text := 'Second: $HOME `x` "caf\u00e9" \\n\nEND')
    post("Another project.", folder="app's 2")
    assert api.comments[:120] == others
    reports = [comment["body"].partition("\n\n")[2] for comment in api.comments[120:]]
    assert reports == [text, "Another project."]


def test_a_report_that_is_long_or_missing(api, post):
    post("Rows\n/close\n" + "\u20ac" * 70_000)
    assert "cut short here.\n\nRows\n /close\n\u20ac" in api.comments[0]["body"]
    post(None)
    [comment] = api.comments
    assert comment["body"].endswith("did not run: see the log.")


def test_a_token_that_cannot_write(api, post, host):
    api.read_only = True
    result = post("Report.")
    assert result.stderr == "The comment was not posted: HTTP Error 403: Forbidden\n"
    # GitLab shows a job with `allow_failure` as a warning.
    assert (result.returncode, "::warning::" in result.stdout) == (
        (0, True) if host == "github" else (1, False)
    )
