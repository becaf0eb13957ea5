"""The processes that share one frame's work."""

from collections.abc import Callable, Mapping
from typing import Any


class Ranks:
    """A single process. The engines have a subclass that speaks MPI, where all ranks must call alike."""

    rank = 0
    size = 1

    def gather(self, value: Any) -> list[Any]:
        """Every rank's value, in order."""
        return [value]

    def collect(self, value: Any) -> Callable[[], list[Any]]:
        """The same for rank 0 alone, and none for the others. Any thread may unpack them, by the call."""
        return lambda: [value]

    def broadcast(self, value: Any) -> Any:
        """Rank 0's value."""
        return value

    def deliver(self, parcels: Mapping[int, Any]) -> dict[int, Any]:
        """Takes values by the rank that they go to, and gives those that came, by their sender."""
        return {sender: own[self.rank] for sender, own in enumerate(self.gather(parcels)) if self.rank in own}
