"""The slots to fill in an endpoint's URL, headers and body: `${NAME}` and `{{question}}`."""

import re
from collections.abc import Iterator, Mapping

from pytest_ragquartet.errors import SetupError
from pytest_ragquartet.text import suggestion

# Single braces stay text, as GraphQL needs them.
SLOT = re.compile(
    r"\$\{(?P<variable>[A-Za-z_]\w*)(?::-(?P<default>[^{}]*))?\}"
    r"|\{\{\s*(?P<field>\w[^{}]*?)\s*\}\}"
)
ROW_PREFIX = "row."
FIELDS = ("question", "history", "messages", "id")


def slots_in(template: object) -> Iterator[re.Match[str]]:
    if isinstance(template, str):
        yield from SLOT.finditer(template)
    elif isinstance(template, Mapping | list):
        for part in template.values() if isinstance(template, Mapping) else template:
            yield from slots_in(part)


def fields_in(template: object) -> list[str]:
    return [slot["field"] for slot in slots_in(template) if slot["field"]]


def check_slots(where: str, template: object) -> None:
    for name in fields_in(template):
        if name not in FIELDS and not name.startswith(ROW_PREFIX):
            hint = suggestion(name, [*FIELDS, f"{ROW_PREFIX}NAME"])
            raise SetupError(f"{where}: nothing can fill {{{{{name}}}}}. {hint}")
