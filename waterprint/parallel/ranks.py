"""The processes that share one frame's work."""

from collections.abc import Mapping
from typing import Any


class Ranks:
    """A single process. The engines have a subclass that speaks MPI, where all ranks must call alike."""

    rank = 0
    size = 1

    def gather(self, value: Any, everywhere: bool = True) -> list[Any]:
        """Every rank's value, in order. Unless `everywhere`, only rank 0 gets them, and the others none."""
        return [value]

    def broadcast(self, value: Any) -> Any:
        """Rank 0's value."""
        return value

    def deliver(self, parcels: Mapping[int, Any]) -> dict[int, Any]:
        """Takes values by the rank that they go to, and gives those that came, by their sender."""
        return {sender: own[self.rank] for sender, own in enumerate(self.gather(parcels)) if self.rank in own}
