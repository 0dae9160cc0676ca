"""Finding a class by the name that a model or a chain gives it."""

import pkgutil
import re
import sys
from typing import TypeVar

from steps_py.errors import UserError

T = TypeVar("T")


def installed_class(name: str, base: type[T], what: str) -> type[T]:
    """A stored `module:Class` may pick a subclass of `base` that the user has installed, and nothing else."""
    parts = re.fullmatch(r"(\w+)((?:\.\w+)*):\w+", name)
    if not parts or parts[1] in sys.stdlib_module_names or "__main__" in name:
        raise UserError(f"{what} is none of ours, and no module:Class of yours.")
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise UserError(f"{what} cannot be imported ({error}). Put its folder on PYTHONPATH.") from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UserError(f"{what} is not a subclass of {base.__module__}.{base.__name__}.")
    return found
