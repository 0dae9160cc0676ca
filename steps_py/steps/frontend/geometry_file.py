"""Array geometries in conf/arrays/."""

import math
import tomllib
from pathlib import Path

import msgspec

from steps_py import resources
from steps_py.algorithms.array.geometry import Geometry
from steps_py.errors import UserError
from steps_py.files import LARGEST_SETTINGS_FILE, read_text

MOST_CHANNELS = 32
LARGEST_DISTANCE = 20
MOST_GRID_POINTS = 50_000


def read_geometry(name: str) -> Geometry:
    """`name` is a file, or that of a geometry in the recipe's or our own conf/arrays/."""
    places = [Path(name), *(root / "conf/arrays" / f"{name}.toml" for root in (Path(), resources.ROOT))]
    if not (path := next((place for place in places if place.is_file()), None)):
        shipped = ", ".join(file.stem for file in resources.ROOT.glob("conf/arrays/*.toml"))
        raise UserError(f"--geometry {name} is neither a file nor one of: {shipped}.")
    try:
        geometry = msgspec.convert(tomllib.loads(read_text(path, LARGEST_SETTINGS_FILE)), Geometry)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UserError(f"{path}: {error}. See {resources.ROOT / 'conf/arrays/chime3.toml'} for the format.") from None
    if problem := _problem(geometry):
        raise UserError(f"{path}: {problem}.")
    return geometry


def _problem(geometry: Geometry) -> str | None:
    grid, count = geometry.talker, len(geometry.microphones)
    lengths = [*(value for position in geometry.microphones for value in position), *grid.x, *grid.y, *grid.z]
    if not 2 <= count <= MOST_CHANNELS or len(set(geometry.microphones)) < count:
        return f"list 2 to {MOST_CHANNELS} microphones, each at a position of its own"
    if not all(abs(length) <= LARGEST_DISTANCE for length in lengths):
        return f"a length is over {LARGEST_DISTANCE}; they must be in metres"
    if not set(geometry.facing_away) <= set(range(1, count + 1)):
        return f"facing_away takes microphone numbers from 1 to {count}"
    if not (grid.z and grid.step > 0 and grid.x[0] <= grid.x[1] and grid.y[0] <= grid.y[1]):
        return "[talker] needs x and y as [lowest, highest], at least one z, and a positive step"
    if len(grid.z) * math.prod((high - low) / grid.step + 1 for low, high in (grid.x, grid.y)) > MOST_GRID_POINTS:
        return f"the talker's grid has over {MOST_GRID_POINTS} points; use a larger step"
    return None
