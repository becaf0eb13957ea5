"""The cell and the units that i-PI writes into the comment of an XYZ file, or the title of a PDB."""

import re

from ..arrays import Floats
from ..errors import WaterprintError
from .source import cell_from_numbers
from .text import numbers_of
from .units import unit_factor

CELL = re.compile(rb"CELL[(\[{](abcABC|H|GENH)[)\]}]:((?:\s+[-+.\deE]+(?!\S)){6,9})")
TAG = re.compile(rb"\b([a-z_]+)\{([A-Za-z_]*)\}")
POSITION_TAGS = (b"positions", b"x_centroid")


def has_units(comment: bytes) -> bool:
    return any(name == b"cell" or name.startswith(POSITION_TAGS) for name, _ in TAG.findall(comment))


def units_of(comment: bytes, default: float) -> tuple[float, float]:
    """The Å in a unit of the positions, and of the cell. `default` holds for one that has no tag."""
    tags = {name: unit.decode() for name, unit in TAG.findall(comment)}
    cell = tags.pop(b"cell", "")
    name, positions = next(iter(tags.items()), (b"positions", ""))
    if not name.startswith(POSITION_TAGS):
        raise WaterprintError(f"it holds i-PI's {name.decode()}, not positions")
    return unit_factor(positions) if positions else default, unit_factor(cell) if cell else default


def cell_of(comment: bytes) -> Floats | None:
    """In the comment's own unit. The matrix H has the vectors as columns, and GENH as rows."""
    if not (found := CELL.search(comment)):
        return None
    numbers = numbers_of(found[2], "the numbers of a cell")
    cell = cell_from_numbers(numbers[:6] if found[1] == b"abcABC" else numbers)
    return cell.T if cell is not None and found[1] == b"H" else cell
