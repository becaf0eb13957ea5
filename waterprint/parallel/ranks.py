"""The processes that share one frame's work."""

from typing import Any


class Ranks:
    """A single process. The LAMMPS fix has a subclass that speaks MPI."""

    rank = 0
    size = 1

    def gather(self, value: Any, everywhere: bool = True) -> list[Any]:
        """Every rank's value, in order. Unless `everywhere`, only rank 0 gets them, and the others none."""
        return [value]

    def share(self, count: int) -> slice:
        """This rank's part of range(count)."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)
