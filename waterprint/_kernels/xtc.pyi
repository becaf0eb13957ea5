from collections.abc import Sequence

from ..arrays import Floats

def unpack(
    packed: bytes, low: Sequence[int], high: Sequence[int], step_bits: int, spacing: float, positions: Floats
) -> bool: ...
