"""The one error that users see, and helpers for its wording."""

import signal
from collections.abc import Iterable
from pathlib import Path


class UserError(Exception):
    """A problem that the user can fix. The message names the cause and the cure; no traceback is shown."""


class TruncatedInput(UserError):
    """Binary data ended too soon. If it came from a program that failed, that failure is the one to report."""


def some(names: Iterable[str], limit: int = 5, separator: str = ", ") -> str:
    """The first few names, and how many were left out."""
    listed = list(names)
    rest = f"{separator}and {len(listed) - limit} more" if len(listed) > limit else ""
    return separator.join(listed[:limit]) + rest


def require(path: Path, cure: str) -> Path:
    if not path.exists():
        raise UserError(f"{path} is missing. {cure}")
    return path


def describe_exit(code: int) -> str:
    if code in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return "was killed (SIGKILL), most likely for memory. Use fewer jobs at once, or ask for more with --mem"
    return f"died of a signal ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
