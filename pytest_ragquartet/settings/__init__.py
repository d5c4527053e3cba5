"""The `[tool.ragquartet]` table."""

from pytest_ragquartet.settings.definition import (
    DOC_ID_FIELD,
    GATES,
    TABLE,
    CacheMode,
    Settings,
    Thresholds,
    unknown_metrics,
)
from pytest_ragquartet.settings.pipeline import FIXTURE, RECORDED, Endpoint, Target, read_pipeline
from pytest_ragquartet.settings.pyproject import (
    nearest_settings,
    settings_at,
    settings_for,
    with_values,
)
from pytest_ragquartet.settings.values import read_budget, read_thresholds

__all__ = [
    "DOC_ID_FIELD",
    "FIXTURE",
    "GATES",
    "RECORDED",
    "TABLE",
    "CacheMode",
    "Endpoint",
    "Settings",
    "Target",
    "Thresholds",
    "nearest_settings",
    "read_budget",
    "read_pipeline",
    "read_thresholds",
    "settings_at",
    "settings_for",
    "unknown_metrics",
    "with_values",
]
