"""What a descriptor's function is asked for."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices
from ..parallel.threads import map_slices
from .settings import Settings
from .surroundings import Surroundings

Values = dict[str, Floats]


class Request(NamedTuple):
    """The values of `names` for the waters in `rows`.

    A name in `gradients` also asks for the gradient of its sum, to be added to that array. The array's rows
    are the virial's three, the oxygens, and the hydrogens of `frame.hydrogens`.

    `summed` says that only the sums over all waters matter, of which `rows` are a share.
    """

    around: Surroundings
    rows: Indices
    names: list[str]
    settings: Settings
    gradients: Values
    summed: bool = False

    def run(self, kernel: Callable[[Indices, Values, Values], object], smallest: int = 256) -> Values:
        """Let threads call `kernel(rows, values, gradients)`, which fills a share of each name's values."""
        values = {name: np.empty(len(self.rows)) for name in self.names}

        def share(part: slice) -> Values:
            # The first share adds to the totals themselves, and the others follow in order.
            own = (
                {name: np.zeros_like(total) for name, total in self.gradients.items()}
                if part.start
                else self.gradients
            )
            kernel(self.rows[part], {name: column[part] for name, column in values.items()}, own)
            return own

        for own in map_slices(share, len(self.rows), smallest)[1:]:
            for name, gradient in own.items():
                self.gradients[name] += gradient
        return values
