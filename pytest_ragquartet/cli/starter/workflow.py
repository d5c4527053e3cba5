"""The workflow for GitHub or GitLab, fitted to the project."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from string import Template
from typing import NamedTuple
from urllib.parse import quote

from pytest_ragquartet.cli.starter import starter_text
from pytest_ragquartet.cli.starter.installing import installation
from pytest_ragquartet.cli.starter.variables import judge_variables
from pytest_ragquartet.judges.local.models.catalog import MODELS
from pytest_ragquartet.settings import Settings

# A cache on GitHub never changes, so other models need another key.
_MODELS_KEY = "-".join(["ragquartet-models", *(model.revision[:7] for model in MODELS)])
_GITHUB_CACHE = f"""\
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface/hub
          key: {_MODELS_KEY}"""
_GITLAB_CACHE = f"""\
  cache:
    key: {_MODELS_KEY}
    paths: [.cache/huggingface/hub]
    when: always"""


class _Template(Template):
    delimiter = "@@"


class Workflow(NamedTuple):
    # The text of each file. The first one holds the job.
    files: dict[Path, str]
    # What the user has yet to do for it.
    next_steps: list[str]


def _indented(spaces: int, lines: Iterable[str]) -> str:
    return "\n".join(line and " " * spaces + line for line in lines)


def _quoted(values: Mapping[str, str]) -> list[str]:
    """Without quotes, YAML would read an API version as a date."""
    return [f"{name}: {json.dumps(value)}" for name, value in values.items()]


class _Job:
    def __init__(self, settings: Settings) -> None:
        project = settings.folder
        self._root = next(
            (p for p in (project, *project.parents) if (p / ".git").exists()), project
        )
        self._folder = project.relative_to(self._root)
        self._name = "-".join(["ragquartet", *self._folder.parts])
        self._has_models = settings.judge == "local"
        self._install = installation(settings, self._root)
        self._judge = judge_variables(settings.judge)

    def _text(self, template: str, **slots: str) -> str:
        text = starter_text(template)
        # A slot that this project does not need leaves no blank line.
        text = re.sub(r"(?m)^@@(\w+)\n", lambda slot: slot[0] if slots[slot[1]] else "", text)
        mode, note = "replay", "so they only replay"
        if self._judge.works_without_secrets:
            mode, note = "auto", "which this judge does not need"
        return _Template(text).substitute(
            slots,
            version="{}.{}".format(*sys.version_info),
            python=self._install.python,
            fork_mode=mode,
            fork_note=note,
        )

    def _comment(self, spaces: int, **slots: str) -> str:
        """The script that posts the report. Its mark tells one project's comment from another's."""
        project = quote(self._folder.as_posix())
        title = f" for `{project}`" if self._folder.parts else ""
        return _indented(
            spaces, self._text("comment", project=project, title=title, **slots).splitlines()
        )

    def _next_steps(self, place: str, for_pipeline: str) -> list[str]:
        return [
            *(f"For the judge, add {name} to {place}." for name in self._judge.secrets),
            *self._judge.next_steps,
            f"If your pipeline needs secrets, {for_pipeline}.",
            *self._install.next_steps,
        ]

    def github(self) -> Workflow:
        secrets = {
            name: f"${{{{ secrets.{name}{f' || {fallback!r}' if fallback else ''} }}}}"
            for name, fallback in self._judge.secrets.items()
        }
        variables = _indented(10, _quoted(secrets | self._judge.values))
        text = self._text(
            "github",
            folder=json.dumps(self._folder.as_posix()),
            install=_indented(10, self._install.commands),
            model_cache=_GITHUB_CACHE if self._has_models else "",
            variables=variables and f"        env:\n{variables}",
            comment=self._comment(
                10,
                me='"github-actions[bot]"',
                author='(c["user"] or {}).get("login")',
                edit_url="COMMENT_BY_ID",
                edit_method="PATCH",
            ),
        )
        next_steps = self._next_steps(
            "the repository's secrets", 'give them to the step "Run the gate"'
        )
        return Workflow({self._root / f".github/workflows/{self._name}.yml": text}, next_steps)

    def gitlab(self) -> Workflow:
        # The project's CI/CD variables reach the job by themselves, and replace these.
        values = {name: value for name, value in self._judge.secrets.items() if value}
        if self._has_models:
            values["HF_HOME"] = "$CI_PROJECT_DIR/.cache/huggingface"
        commands = [f"cd ./{shlex.quote(self._folder.as_posix())}"] if self._folder.parts else []
        commands += self._install.commands
        text = self._text(
            "gitlab",
            name=json.dumps(self._name),
            install=_indented(4, (f"- {json.dumps(command)}" for command in commands)),
            model_cache=_GITLAB_CACHE if self._has_models else "",
            variables=_indented(4, _quoted(values | self._judge.values)),
            comment_name=json.dumps(f"{self._name}:comment"),
            comment=self._comment(
                6,
                me='call(env["CI_API_V4_URL"] + "/user")["id"]',
                author='c["author"]["id"]',
                edit_url="COMMENTS",
                edit_method="PUT",
            ),
        )
        next_steps = self._next_steps(
            "the CI/CD variables, masked but not protected", "add them as CI/CD variables"
        )
        next_steps.append("For the nightly run, add a pipeline schedule.")
        next_steps.append(
            "For a comment on each merge request, add RAGQUARTET_COMMENT_TOKEN to the CI/CD "
            "variables: an access token with the Reporter role and the api scope."
        )
        path, main = f".gitlab/{self._name}.yml", self._root / ".gitlab-ci.yml"
        files, entry = {self._root / path: text}, f"- local: {json.dumps(path)}"
        if main.exists():
            next_steps.insert(0, f"In {main.name}, add this under `include:`  {entry}")
        else:
            files[main] = f"include:\n  {entry}\n"
        return Workflow(files, next_steps)


def workflow_for(system: str, settings: Settings) -> Workflow:
    job = _Job(settings)
    return job.github() if system == "github" else job.gitlab()
