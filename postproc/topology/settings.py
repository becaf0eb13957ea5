"""The settings of diagrams and images."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from waterprint.arrays import Floats
from waterprint.bounds import bounded, check_bounds
from waterprint.errors import WaterprintError
from waterprint.homology.diagrams import threshold_of

MOST_PIXELS = 200
USUAL: Any = None  # the threshold, until the complex is known
RDF_BIN = 0.1  # Å


@dataclass(frozen=True, kw_only=True)
class TopologySettings:
    """How diagrams and images are made. The window is never fitted to a frame, so that images compare.

    Parameters
    ----------
    complex
        rips or alpha.
    threshold
        The longest edge of the Rips complex (8 Å), or the widest empty sphere of the alpha complex (10 Å).
    periodic
        Measure distances across the cell's periodic boundaries.
    birth
        The image's range of births, in Å; in degree 0, its range of deaths.
    persistence
        The image's range of death minus birth, in Å.
    pixels
        The number of pixels along each axis.
    sigma
        The width of each bar's Gaussian, in Å.
    """

    complex: str = "rips"
    threshold: Annotated[float, Parameter(show_default=False)] = USUAL
    periodic: bool = True
    birth: tuple[float, float] = (2.0, 8.0)
    persistence: tuple[float, float] = (0.0, 4.0)
    pixels: int = bounded(50, 1, MOST_PIXELS)
    sigma: float = bounded(0.1, 1e-6, 100.0)

    def __post_init__(self) -> None:
        check_bounds(self)
        object.__setattr__(self, "threshold", threshold_of(self.complex, self.threshold))
        for name in ("birth", "persistence"):
            window = getattr(self, name)
            if np.shape(window) != (2,) or not -np.inf < window[0] < window[1] < np.inf:
                raise WaterprintError(
                    f"the {name} window must be two lengths in Å, the lower first, not {window}"
                )
            object.__setattr__(self, name, (float(window[0]), float(window[1])))

    def image_shape(self, degree: int) -> tuple[int, ...]:
        return (self.pixels, self.pixels) if degree else (self.pixels,)

    def pixel_centres(self, degree: int) -> dict[str, Floats]:
        """The coordinates, by name, of each pixel of a flattened image."""
        x, y = ((edges[1:] + edges[:-1]).round(9) / 2 for edges in (self.birth_edges, self.persistence_edges))
        return {"birth": x.repeat(len(y)), "persistence": np.tile(y, len(x))} if degree else {"death": x}

    @property
    def birth_edges(self) -> Floats:
        return np.linspace(*self.birth, self.pixels + 1)

    @property
    def persistence_edges(self) -> Floats:
        return np.linspace(*self.persistence, self.pixels + 1)

    @property
    def rdf_edges(self) -> Floats:
        """The bins of the radial distribution that serves as a baseline. It reaches as far as the complex."""
        return np.linspace(0, self.threshold, max(round(self.threshold / RDF_BIN), 1) + 1)


DEFAULTS = TopologySettings()
