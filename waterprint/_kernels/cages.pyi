from ..arrays import Ids, Indices

HEXAGONAL_CAGE: int
DOUBLE_DIAMOND_CAGE: int

def find_cages(
    sites: Ids,
    start: Ids,
    ring_of: Indices,
    first_pass: Indices,
    passes: Ids,
    first: int,
    end: int,
    of_ice: bool,
) -> tuple[Ids, Ids] | None: ...
