"""Persistence images, and their L1-normalised form (Steinberg, Russo and Frey)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from waterprint._kernels.pixels import integrate_gaussians
from waterprint.arrays import Floats
from waterprint.errors import WaterprintError

from .rips import DEGREES, Diagrams

MOST_WEIGHT_OUTSIDE = 0.01
MOST_PIXELS = 500


@dataclass(frozen=True)
class ImageSettings:
    """The window and resolution of an image, in Å. It is never fitted to a frame, so that images compare.

    birth: the range of births; in degree 0, where all are born at 0, the range of deaths.
    persistence: the range of death minus birth.
    pixels: their number along each axis.
    sigma: the width of each point's Gaussian.
    """

    birth: tuple[float, float] = (2.0, 8.0)
    persistence: tuple[float, float] = (0.0, 4.0)
    pixels: int = 50
    sigma: float = 0.1

    def __post_init__(self) -> None:
        for name in ("birth", "persistence"):
            window = getattr(self, name)
            if np.shape(window) != (2,) or not -np.inf < window[0] < window[1] < np.inf:
                raise WaterprintError(
                    f"the {name} window must be two lengths in Å, the lower first, not {window}"
                )
            object.__setattr__(self, name, (float(window[0]), float(window[1])))
        if not isinstance(self.pixels, int | np.integer) or not 1 <= self.pixels <= MOST_PIXELS:
            raise WaterprintError(f"pixels must be a whole number from 1 to {MOST_PIXELS}, not {self.pixels}")
        if not 0 < self.sigma < np.inf:
            raise WaterprintError(f"sigma must be a positive length in Å, not {self.sigma}")

    @property
    def birth_edges(self) -> Floats:
        return np.linspace(*self.birth, self.pixels + 1)

    @property
    def persistence_edges(self) -> Floats:
        return np.linspace(*self.persistence, self.pixels + 1)


DEFAULT_IMAGE = ImageSettings()


def persistence_image(
    diagram: ArrayLike | Diagrams, degree: int = 1, settings: ImageSettings = DEFAULT_IMAGE
) -> Floats:
    """Each finite bar as a Gaussian, weighted by its persistence and integrated over each pixel.

    diagram: a (k, 2) array of births and deaths in Å. From the whole result of `diagrams`, the bars of
        `degree` are taken, and the image is that of one copy of the cell.

    Returns (pixels, pixels) indexed [birth, persistence], or in degree 0 (pixels,) along death. An empty
    diagram gives zeros. It is an error if bars outside the window carry over 1% of the weight.
    """
    if degree not in DEGREES:
        raise WaterprintError(f"the degree must be 0, 1 or 2, not {degree!r}")
    if isinstance(diagram, Diagrams):
        return persistence_image(diagram[degree], degree, settings) / diagram.copies
    births, deaths = _finite_bars(diagram)
    weights = deaths - births
    if degree == 0:
        # One pixel, far wider than the Gaussian, integrates the second axis away.
        x, y, y_edges = deaths, np.zeros_like(deaths), np.array([-10.0, 10.0]) * settings.sigma
    else:
        x, y, y_edges = births, weights, settings.persistence_edges
    x_edges = settings.birth_edges
    outside = (x < x_edges[0]) | (x > x_edges[-1]) | (y < y_edges[0]) | (y > y_edges[-1])
    if weights[outside].sum() > MOST_WEIGHT_OUTSIDE * weights.sum():
        raise WaterprintError(_why_outside(x, weights, weights[outside].sum(), degree, settings))
    image = integrate_gaussians(x, y, weights, settings.sigma, x_edges, y_edges)
    return image[:, 0] if degree == 0 else image


def l1npi(diagram: ArrayLike | Diagrams, degree: int = 1, settings: ImageSettings = DEFAULT_IMAGE) -> Floats:
    """The persistence image over its sum, which hardly depends on the size of the system.

    Takes what `persistence_image` takes. A diagram with no finite bar has no L1NPI, which is an error.
    """
    image = persistence_image(diagram, degree, settings)
    if not image.any():
        raise WaterprintError(
            f"the diagram of degree {degree} has no finite bar, so it has no L1NPI: "
            "there are too few waters, or the threshold is too low"
        )
    return image / image.sum()


def _finite_bars(diagram: ArrayLike) -> tuple[Floats, Floats]:
    shape = "a diagram must be a (k, 2) array of births and deaths, such as diagrams(frame)[1]"
    try:
        bars = np.asarray(diagram, float)
    except (TypeError, ValueError):
        raise WaterprintError(shape) from None
    if bars.size and bars.shape[1:] != (2,):
        raise WaterprintError(f"{shape}, not of shape {bars.shape}")
    births, deaths = bars.reshape(-1, 2).T
    if not (np.isfinite(births) & (deaths >= births)).all():
        raise WaterprintError("each bar needs a finite birth, and a death that is not before it")
    finite = np.isfinite(deaths)
    return births[finite], deaths[finite]


def _why_outside(x: Floats, weights: Floats, lost: float, degree: int, settings: ImageSettings) -> str:
    window = "{:g}–{:g} Å".format(*settings.birth)
    found = f"{'births' if degree else 'deaths'} span {x.min():.2f}–{x.max():.2f} Å"
    if degree:
        window += " by {:g}–{:g} Å".format(*settings.persistence)
        found += f" and persistence reaches {weights.max():.2f} Å"
    return (
        f"{lost / weights.sum():.1%} of the weight in degree {degree} lies outside the image's window of "
        f"{window}: {found}. Widen the birth or persistence window"
    )
