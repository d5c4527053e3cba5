"""The commands that install a project in CI, with the tool that the project uses."""

import json
import re
import shlex
import tomllib
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

from pytest_ragquartet.documents import PDF, files_in
from pytest_ragquartet.golden.readers import EXTRAS
from pytest_ragquartet.judges.llm.providers import provider_and_model
from pytest_ragquartet.settings import Settings

_NAME = "pytest-ragquartet"
_NAMES_US = re.compile(r"\s*pytest[-_.]ragquartet(?![\w-])|[^#]*#egg=pytest[-_]ragquartet", re.I)
_FOR_TESTS = ("dev", "test", "tests")
_OWN_FILE = "requirements-rag.txt"
_REQUIREMENTS = (
    "requirements.txt",
    *(f"requirements{joint}{name}.txt" for joint in "-_/" for name in _FOR_TESTS),
    *(f"{name}-requirements.txt" for name in _FOR_TESTS),
)
_PIP = "python -m pip"
_LOCKED = ".locked-versions.txt"


class Installation(NamedTuple):
    commands: list[str]
    # The command that starts Python in the environment that they make.
    python: str
    next_steps: list[str]


def _lines(requirements: Any) -> list[str]:
    """Poetry writes requirements as a table, and the standards write them as a list."""
    if isinstance(requirements, Mapping):
        return [f"{name} {details}" for name, details in requirements.items()]
    return [line for line in requirements if isinstance(line, str)]


def _for_tests(lists: Mapping[str, Any]) -> dict[str, list[str]]:
    """The extras or groups that the gate needs: those for tests, and any that holds the plugin."""
    found = {name: _lines(requirements) for name, requirements in lists.items()}
    return {
        name: lines
        for name, lines in found.items()
        if name in _FOR_TESTS or any(map(_NAMES_US.match, lines))
    }


def _each(flag: str, values: Mapping[str, object]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def _read(path: Path) -> str:
    data = path.read_bytes() if path.is_file() else b""
    # `pip freeze >` in PowerShell writes UTF-16.
    return data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig", "replace")


class _Project:
    def __init__(self, folder: Path, root: Path) -> None:
        self.folder, self.root = folder, root
        self.tables = tomllib.loads(_read(folder / "pyproject.toml"))
        self.project = self.tables.get("project", {})
        self.tools = self.tables.get("tool", {})
        name = self.project.get("name") or self.tools.get("poetry", {}).get("name", "")
        self.name = re.sub(r"[-_.]+", "-", name).lower()
        self.extras = _for_tests(self.project.get("optional-dependencies", {}))
        self.groups = _for_tests(self.tables.get("dependency-groups", {}))
        # The requirements that the chosen commands install.
        self.lines = _lines(self.project.get("dependencies", ()))
        self.lines += [line for lines in (self.extras | self.groups).values() for line in lines]

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def has_uv_lock(self) -> bool:
        """A member of a workspace shares the lock file of a folder above it."""
        above = [each for each in self.folder.parents if each.is_relative_to(self.root)]
        member = f'name = "{self.name}"'
        return self.has("uv.lock") or any(member in _read(each / "uv.lock") for each in above)

    def with_uv(self) -> list[str]:
        words = ["uv", "sync", "--locked"]
        words += _each("--extra", self.extras) + _each("--group", self.groups)
        self.lines += _lines(self.tools.get("uv", {}).get("dev-dependencies", ()))
        return [f"{_PIP} install uv", shlex.join(words)]

    def with_poetry(self) -> list[str]:
        poetry = self.tools.get("poetry", {})
        lists = {
            name: each.get("dependencies", {}) for name, each in poetry.get("group", {}).items()
        }
        groups = _for_tests(lists)
        self.lines += _lines(poetry.get("dependencies", {}) | poetry.get("dev-dependencies", {}))
        self.lines += [line for lines in groups.values() for line in lines]
        words = ["poetry", "install", *_each("--extras", self.extras)]
        words += _each("--with", self.groups | groups)
        # Poetry fails on an app that has no module of the project's name.
        module = self.name.replace("-", "_")
        places = (f"{start}{module}{end}" for start in ("", "src/") for end in ("", ".py"))
        if "packages" not in poetry and not any(map(self.has, places)):
            words.append("--no-root")
        return [f"{_PIP} install poetry", shlex.join(words)]

    def requirements_files(self) -> dict[str, str]:
        return {name: _read(self.folder / name) for name in _REQUIREMENTS if self.has(name)}

    def with_pip(self, files: Mapping[str, str], plugin: list[str]) -> list[str]:
        tool, words = _PIP, _each("-r", files)
        if self.is_package():
            words += ["-e", f".[{','.join(self.extras)}]" if self.extras else "."]
        elif self.project.get("dependencies") or self.extras:
            # pip would build the app to learn its dependencies, and that fails.
            tool = "python -m uv pip"
            words += ["-r", "pyproject.toml", *_each("--extra", self.extras)]
        words += _each("--group", self.groups) + plugin
        return [
            f"{_PIP} install {'--upgrade pip' if tool == _PIP else 'uv'}",
            *([f"{tool} install {shlex.join(words)}"] if words else []),
        ]

    def is_package(self) -> bool:
        can_build = "build-system" in self.tables or self.has("src")
        return self.has("setup.py") or (can_build and bool(self.project or self.has("setup.cfg")))


def _extras(settings: Settings) -> list[str]:
    llm = provider_and_model(settings.judge)
    for_judge = "local" if settings.judge == "local" else llm[0].extra if llm else None
    for_files = [EXTRAS.get(path.suffix.lower()) for path in settings.golden_paths]
    documents = files_in(settings.folder / settings.docs) if settings.docs else ()
    if any(file.suffix.lower() == PDF for file in documents):
        for_files.append("pdf")
    return sorted({name for name in (for_judge, *for_files) if name})


def _own_source() -> str | None:
    """Where this copy came from, if CI can reach that. By name alone it may get a stranger's."""
    origin = json.loads(distribution(_NAME).read_text("direct_url.json") or "{}")
    vcs, url = origin.get("vcs_info"), origin.get("url", "")
    if not vcs or not url.startswith("https://"):
        return None
    return f"{vcs['vcs']}+{re.sub(r'//[^/]*@', '//', url)}@{vcs['commit_id']}"


def _plugin(settings: Settings, lines: list[str]) -> tuple[list[str], list[str]]:
    """The arguments for pip that add the plugin to these requirements, and the next steps."""
    extras = _extras(settings)
    name = f"{_NAME}[{','.join(extras)}]" if extras else _NAME
    if listed := " ".join(filter(_NAMES_US.match, lines)):
        lacking = any(not re.search(rf"\[[^]]*\b{extra}\b", listed) for extra in extras)
        return [], [f"In your requirements, ask for {name}."] if lacking else []
    if (settings.folder / _OWN_FILE).is_file():
        return ["-r", _OWN_FILE], []
    if source := _own_source():
        return [f"{name} @ {source}"], []
    next_step = (
        f"Create {_OWN_FILE}, to say where CI gets the plugin: {name} @ git+https://HOST/PATH"
    )
    return ["-r", _OWN_FILE], [next_step]


def installation(settings: Settings, root: Path) -> Installation:
    project = _Project(settings.folder, root)
    if project.has_uv_lock():
        commands, python, pip = project.with_uv(), "uv run --no-sync python", "uv pip"
    elif project.has("poetry.lock") or "poetry" in project.tools:
        commands, python, pip = project.with_poetry(), "poetry run python", f"poetry run {_PIP}"
    else:
        files = project.requirements_files()
        project.lines += [line for text in files.values() for line in text.splitlines()]
        plugin, next_steps = _plugin(settings, project.lines)
        hashed = {name: text for name, text in files.items() if "--hash" in text}
        if not hashed:
            return Installation(project.with_pip(files, plugin), "python", next_steps)
        # pip takes no requirement without a hash in the same command.
        first = f"{_PIP} install {shlex.join(_each('-r', hashed))}"
        rest = {name: text for name, text in files.items() if name not in hashed}
        commands = project.with_pip(rest, [*plugin, "-c", _LOCKED])
        return Installation([first, _note_versions(_PIP), *commands], "python", next_steps)
    plugin, next_steps = _plugin(settings, project.lines)
    if plugin:
        commands += [_note_versions(pip), f"{pip} install -c {_LOCKED} {shlex.join(plugin)}"]
    return Installation(commands, python, next_steps)


def _note_versions(pip: str) -> str:
    """With this list as constraints, adding the plugin cannot change a locked version."""
    return f"{pip} list --format=freeze --exclude-editable --exclude pip > {_LOCKED}"
