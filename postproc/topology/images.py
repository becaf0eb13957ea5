"""Persistence images, and their L1-normalised form (Steinberg, Russo and Frey)."""

import numpy as np
from numpy.typing import ArrayLike

from waterprint._kernels.pixels import integrate_gaussians
from waterprint.arrays import Floats
from waterprint.errors import WaterprintError
from waterprint.homology.diagrams import DEGREES, Diagrams

from .settings import DEFAULTS, TopologySettings

MOST_WEIGHT_OUTSIDE = 0.01


def persistence_image(
    diagram: ArrayLike | Diagrams, degree: int = 1, settings: TopologySettings = DEFAULTS
) -> Floats:
    """Draw each finite bar as a Gaussian, weighted by its persistence and integrated over each pixel.

    It is an error if bars outside the window carry over 1% of the weight.

    Parameters
    ----------
    diagram : (bars, 2) array or Diagrams
        Births and deaths in Å. From the whole result of `diagrams`, the bars of `degree` are taken, and the
        image is that of one copy of the cell.
    degree : {0, 1, 2}
    settings : TopologySettings

    Returns
    -------
    (pixels, pixels) array
        Indexed [birth, persistence]; in degree 0, (pixels,) along death. An empty diagram gives zeros.

    Examples
    --------
    >>> image = persistence_image(diagrams(frame), degree=2)
    """
    image, lost = image_and_loss(diagram, degree, settings)
    if lost > MOST_WEIGHT_OUTSIDE:
        raise WaterprintError(why_outside(lost, degree, settings))
    return image


def l1npi(diagram: ArrayLike | Diagrams, degree: int = 1, settings: TopologySettings = DEFAULTS) -> Floats:
    """Compute the L1-normalised persistence image, I / Σ I, which hardly depends on the system's size.

    It is the descriptor of Steinberg, Russo and Frey. A diagram with no finite bar is an error.

    Parameters
    ----------
    diagram, degree, settings
        As for `persistence_image`.

    Returns
    -------
    (pixels, pixels) array
        It sums to 1.

    Examples
    --------
    >>> l1npi(diagrams(frame)[1]).shape
    (50, 50)
    """
    image = persistence_image(diagram, degree, settings)
    if not image.any():
        raise WaterprintError(why_empty(degree))
    return image / image.sum()


def image_and_loss(
    diagram: ArrayLike | Diagrams, degree: int, settings: TopologySettings
) -> tuple[Floats, float]:
    """The persistence image, and the share of the weight whose bars lie outside the window."""
    if degree not in DEGREES:
        raise WaterprintError(f"the degree must be 0, 1 or 2, not {degree!r}")
    if isinstance(diagram, Diagrams):
        image, lost = image_and_loss(diagram[degree], degree, settings)
        return image / diagram.copies, lost
    births, deaths = _finite_bars(diagram)
    weights = deaths - births
    if degree == 0:
        # One pixel, far wider than the Gaussian, integrates the second axis away.
        x, y, y_edges = deaths, np.zeros_like(deaths), np.array([-10.0, 10.0]) * settings.sigma
    else:
        x, y, y_edges = births, weights, settings.persistence_edges
    x_edges = settings.birth_edges
    outside = (x < x_edges[0]) | (x > x_edges[-1]) | (y < y_edges[0]) | (y > y_edges[-1])
    image = integrate_gaussians(x, y, weights, settings.sigma, x_edges, y_edges)
    return image[:, 0] if degree == 0 else image, weights[outside].sum() / (weights.sum() or 1)


def why_outside(lost: float, degree: int, settings: TopologySettings) -> str:
    window = "{:g}–{:g} Å".format(*settings.birth)
    if degree:
        window += " in birth and {:g}–{:g} Å in persistence".format(*settings.persistence)
    return (
        f"{lost:.1%} of the weight in degree {degree} lies outside the image's window of {window}, which "
        "normalising would hide: widen the window with the settings birth and persistence"
    )


def why_empty(degree: int) -> str:
    return (
        f"there is no finite bar in degree {degree}, and so no L1NPI: "
        "the waters are too few, or the threshold is too low"
    )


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
