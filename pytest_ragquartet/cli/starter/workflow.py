"""The GitHub workflow, fitted to the project."""

import json
import os
import re
import shlex
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from typing import NamedTuple

from pytest_ragquartet.cli.starter import starter_text
from pytest_ragquartet.redaction import without_credentials
from pytest_ragquartet.settings import Settings

_NAME = "pytest-ragquartet"
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt")
_FOR_TESTS = ("dev", "test", "tests")
_SECRETS = {
    "claude-": ["ANTHROPIC_API_KEY"],
    "openai:": ["OPENAI_API_KEY"],
    "bedrock:": ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"],
}
# The variables that say where a judge's requests go. The first one is the base URL.
_ENDPOINTS = {
    "claude-": ["ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS"],
    "openai:": ["OPENAI_BASE_URL", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS"],
    "bedrock:": ["ANTHROPIC_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK"],
    "vertex:": ["ANTHROPIC_VERTEX_BASE_URL", "CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID"],
}
# No such host can exist. So a missing secret stops the judge, and never means the default host.
_NO_HOST = "https://base-url-is-not-set.invalid"
_MODEL_CACHE = """\
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface
          key: ragquartet-models"""


class _Template(Template):
    delimiter = "@@"


class Workflow(NamedTuple):
    path: Path
    text: str
    # What the user has yet to do for it.
    chores: list[str]


def _own_requirement(extra: str) -> str | None:
    """Where this copy came from, if CI can reach that. By name alone it may get a stranger's."""
    origin = json.loads(distribution(_NAME).read_text("direct_url.json") or "{}")
    vcs, url = origin.get("vcs_info"), origin.get("url", "")
    if not vcs or not url.startswith("https://"):
        return None
    return f"{_NAME}{extra} @ {vcs['vcs']}+{re.sub(r'//[^/]*@', '//', url)}@{vcs['commit_id']}"


def _install_arguments(project: Path) -> list[str]:
    arguments = [
        word for name in _REQUIREMENTS if (project / name).is_file() for word in ("-r", name)
    ]
    pyproject = project / "pyproject.toml"
    tables = tomllib.loads(pyproject.read_text("utf-8-sig")) if pyproject.is_file() else {}
    if (package := tables.get("project")) is not None:
        extras = [name for name in package.get("optional-dependencies", ()) if name in _FOR_TESTS]
        arguments += ["-e", f".[{','.join(extras)}]" if extras else "."]
    groups = [name for name in tables.get("dependency-groups", ()) if name in _FOR_TESTS]
    return arguments + [word for name in groups for word in ("--group", name)]


def _judge_variables(judge: str) -> dict[str, str]:
    """The value that the workflow gives to each variable."""
    kind = next((start for start in _ENDPOINTS if judge.startswith(start)), None)
    if kind is None:
        return {}
    url_name, *others = _ENDPOINTS[kind]
    names = [*_SECRETS.get(kind, ()), *filter(os.environ.get, others)]
    values = {name: f"${{{{ secrets.{name} }}}}" for name in names}
    url = os.environ.get(url_name, "").strip()
    if re.fullmatch(r"https?://[\w.:/-]+", url) and without_credentials(url) == url:
        values[url_name] = url
    elif url or kind == "openai:":
        # Many servers speak OpenAI's API, so the judge's name does not tell the host.
        values[url_name] = f"${{{{ secrets.{url_name} || '{_NO_HOST}' }}}}"
    return values


def github_workflow(settings: Settings) -> Workflow:
    project, judge = settings.folder, settings.judge
    root = next((each for each in (project, *project.parents) if (each / ".git").exists()), project)
    extra = judge.partition(":")[0] if re.match("local$|(openai|bedrock|vertex):", judge) else None
    own = _own_requirement(f"[{extra}]" if extra else "")
    arguments = _install_arguments(project) + ([own] if own else ["-r", "requirements-rag.txt"])
    values = _judge_variables(judge)
    secrets = [name for name, value in values.items() if value.startswith("$")]
    variables = [f"          {name}: {value}" for name, value in values.items()]
    text = _Template(starter_text("workflow")).substitute(
        folder=json.dumps(project.relative_to(root).as_posix()),
        python="{}.{}".format(*sys.version_info),
        install=shlex.join(arguments),
        model_cache=_MODEL_CACHE if judge == "local" else "",
        secrets="\n".join(["        env:", *variables]) if values else "",
    )
    chores = [f"For the judge, add {name} to the repository's secrets." for name in secrets]
    if "OPENAI_BASE_URL" in secrets:
        chores.append("For OpenAI itself, OPENAI_BASE_URL is https://api.openai.com/v1.")
    if judge.startswith("vertex:"):
        chores.append("For the judge, add a step that logs in to Google Cloud.")
    chores.append('If your pipeline needs secrets, give them to the step "Run the gate".')
    if not own:
        line = f"{_NAME}{f'[{extra}]' if extra else ''} @ git+https://HOST/PATH"
        chores.append(f"Say in requirements-rag.txt where CI gets the plugin: {line}")
    # The steps that this judge does not need leave blank lines.
    head, marker, steps = text.partition("steps:")
    text = head + marker + re.sub(r"\n+", "\n", steps)
    name = "-".join(["ragquartet", *project.relative_to(root).parts])
    return Workflow(root / f".github/workflows/{name}.yml", text, chores)
