from typing import Any

from ..arrays import Ids, Indices

LARGEST_RING: int

def find_rings(network: Any, roots: Indices, largest: int) -> tuple[Ids, Ids] | None: ...
