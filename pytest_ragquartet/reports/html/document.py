"""Puts the page's style, scripts and content into one file."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from pytest_ragquartet.reports.html.content import Content
from pytest_ragquartet.reports.overview import Overview

_SCRIPTS = (
    *("elements", "marks", "address", "summary", "map", "distributions", "table"),
    *("review", "details", "main"),
)


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def html_report(view: Overview) -> str:
    content = Content(view).as_json()
    style, script = _asset("style.css"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    data = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return Template(_asset("page.html")).substitute(
        # The browser itself then refuses any request, and any script but ours.
        policy=f"default-src 'none'; script-src {_allowed(script)}; style-src {_allowed(style)}",
        verdict=html.escape(content["verdict"]),
        state=content["state"],
        # The reviewer's choices are kept under this name, so another run does not get them.
        run=hashlib.sha256(data.encode(errors="replace")).hexdigest()[:16],
        style=style,
        script=script,
        data=data.replace("<", r"\u003c"),
    )
