"""Our fields, each with its JSON Schema."""

import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

_SCHEMA = json.loads(files(__package__).joinpath("row.schema.json").read_text("utf-8"))
FIELDS: Mapping[str, Any] = _SCHEMA["properties"]
