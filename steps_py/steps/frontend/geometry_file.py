"""Array geometries in conf/arrays/."""

import tomllib
from dataclasses import fields
from itertools import chain
from pathlib import Path

import msgspec

from steps_py import resources
from steps_py.algorithms.array.geometry import MOST_CHANNELS, Geometry, TalkerGrid
from steps_py.errors import UserError
from steps_py.files import LARGEST_SETTINGS_FILE, read_text

FOLDER = Path("conf/arrays")
LARGEST_DISTANCE = 20
MOST_GRID_POINTS = 50_000


def read_geometry(name: str) -> Geometry:
    """`name` is a file, or that of a geometry in the recipe's or our own conf/arrays/."""
    path = _find(name)
    try:
        content = tomllib.loads(read_text(path, LARGEST_SETTINGS_FILE))
        geometry = msgspec.convert(content, Geometry)
        _check_keys(content, Geometry)
        _check_keys(content["talker"], TalkerGrid)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UserError(f"{path}: {error}. See {resources.ROOT / FOLDER / 'chime3.toml'} for the format.") from None
    if problem := _problem(geometry):
        raise UserError(f"{path}: {problem}.")
    return geometry


def _find(name: str) -> Path:
    for path in (Path(name), FOLDER / f"{name}.toml", resources.ROOT / FOLDER / f"{name}.toml"):
        if path.is_file():
            return path
    shipped = ", ".join(file.stem for file in (resources.ROOT / FOLDER).glob("*.toml"))
    raise UserError(f"--geometry {name} is neither a file nor one of: {shipped}.")


def _check_keys(content: dict[str, object], kind: type[Geometry | TalkerGrid]) -> None:
    known = [field.name for field in fields(kind)]
    for key in content:
        if key not in known:
            raise ValueError(f"the key `{key}` is none of {', '.join(known)}")


def _problem(geometry: Geometry) -> str | None:
    grid = geometry.talker
    count = len(geometry.microphones)
    if not 2 <= count <= MOST_CHANNELS or len(set(geometry.microphones)) < count:
        return f"list 2 to {MOST_CHANNELS} microphones, each at a position of its own"
    lengths = chain(*geometry.microphones, grid.x, grid.y, grid.z)
    if not all(abs(length) <= LARGEST_DISTANCE for length in lengths):
        return f"a length is over {LARGEST_DISTANCE}; they must be in metres"
    if not set(geometry.facing_away) <= set(range(1, count + 1)):
        return f"facing_away takes microphone numbers from 1 to {count}"
    if not (grid.z and grid.step > 0 and grid.x[0] <= grid.x[1] and grid.y[0] <= grid.y[1]):
        return "[talker] needs x and y as [lowest, highest], at least one z, and a positive step"
    columns = (grid.x[1] - grid.x[0]) / grid.step + 1
    rows = (grid.y[1] - grid.y[0]) / grid.step + 1
    if columns * rows * len(grid.z) > MOST_GRID_POINTS:
        return f"the talker's grid has over {MOST_GRID_POINTS} points; use a larger step"
    return None
