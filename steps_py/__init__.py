"""Kaldi recipes and steps for speech recognition in noise."""

import importlib
from typing import Any

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """The Python interface is imported on first use, so that commands start quickly."""
    if name == "System":
        return importlib.import_module("steps_py.steps.system.system").System
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
