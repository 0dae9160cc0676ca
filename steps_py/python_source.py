"""Reading the source of a user's Python module without importing it, which would run it and load torch."""

import ast
import importlib.util
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_FOLDERS_OF_LIBRARIES = ("site-packages", "dist-packages")


def module_sources(module: str) -> dict[str, str]:
    """The code of a module, and of all that it imports from its own folder on the path, by module name.

    Comments and layout are left out. The result is empty if the module cannot be found.
    """
    package = module.partition(".")[0]
    root = _folder_holding(package)
    if root is None:
        return {}
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        other_package = name.partition(".")[0] != package
        is_library = name.partition(".")[0] == __package__ or (other_package and root.name in _FOLDERS_OF_LIBRARIES)
        path = _source_file(root, name)
        if name in sources or is_library or path is None:
            continue
        try:
            tree = ast.parse(path.read_bytes())
        except (SyntaxError, ValueError):
            sources[name] = ""  # importing it will report the fault
            continue
        sources[name] = ast.unparse(tree)
        waiting.extend(_imported_names(tree, ".".join(path.relative_to(root).parent.parts)))
    return sources


def is_importable(module: str) -> bool:
    """Whether the module, or the package that it is part of, is on the path."""
    return _folder_holding(module.partition(".")[0]) is not None


def _folder_holding(package: str) -> Path | None:
    # Only a name without dots can be looked up with nothing imported.
    spec = importlib.util.find_spec(package) if package.isidentifier() and package != "__main__" else None
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations))).parent
    return Path(spec.origin).parent if spec and spec.origin and spec.has_location else None


def _source_file(root: Path, module: str) -> Path | None:
    stem = root.joinpath(*module.split("."))
    for path in (stem / "__init__.py", Path(f"{stem}.py")):
        if path.is_file():
            return path
    return None


def _imported_names(tree: ast.Module, package: str) -> Iterator[str]:
    """Every name that may be a module: `from a import b` gives both `a` and `a.b`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import that leaves the package
                parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield parent
                yield from (f"{parent}.{alias.name}" for alias in node.names)
