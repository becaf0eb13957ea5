"""L1NPIs as a step of a scikit-learn pipeline."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from waterprint.api.describing import as_frame
from waterprint.arrays import Floats
from waterprint.errors import WaterprintError
from waterprint.homology.cloud import Cloud
from waterprint.homology.diagrams import DEGREES, Diagrams, cloud_diagrams
from waterprint.parallel.frames import Parallel, map_frames

from .images import l1npi, persistence_image
from .settings import DEFAULTS, TopologySettings


class L1NPI(TransformerMixin, BaseEstimator):
    """Turns each frame into a row: its flattened L1NPIs in `degrees`, one after the other.

    A sample is whatever `diagrams` takes, or what it returns, which saves computing diagrams again in a
    search over the images' settings. Nothing is learnt from the data.

    Parameters
    ----------
    degrees : int or sequence of int
        0 for components, 1 for loops and 2 for voids.
    normalise : bool
        False gives raw images.
    complex, threshold, periodic, birth, persistence, pixels, sigma
        As in `TopologySettings`.
    parallel : Parallel, optional

    Examples
    --------
    >>> make_pipeline(L1NPI(), LinearSVC()).fit(frames, labels)
    """

    def __init__(
        self,
        degrees: int | Sequence[int] = (1,),
        *,
        normalise: bool = True,
        complex: str = DEFAULTS.complex,
        threshold: float | None = None,
        periodic: bool = DEFAULTS.periodic,
        birth: tuple[float, float] = DEFAULTS.birth,
        persistence: tuple[float, float] = DEFAULTS.persistence,
        pixels: int = DEFAULTS.pixels,
        sigma: float = DEFAULTS.sigma,
        parallel: Parallel | None = None,
    ) -> None:
        self.degrees = degrees
        self.normalise = normalise
        self.complex = complex
        self.threshold = threshold
        self.periodic = periodic
        self.birth = birth
        self.persistence = persistence
        self.pixels = pixels
        self.sigma = sigma
        self.parallel = parallel

    def fit(self, X: Iterable[Any], y: Any = None) -> "L1NPI":
        self._checked()
        return self

    def transform(self, X: Iterable[Any]) -> Floats:
        degrees, settings = self._checked()
        samples = (x if isinstance(x, Diagrams) else Cloud.of(*as_frame(x), settings.periodic) for x in X)
        row = partial(_row, degrees=degrees, settings=settings, normalise=self.normalise)
        rows = list(map_frames(row, samples, self.parallel, label="L1NPIs"))
        return np.array(rows) if rows else np.empty((0, len(self.get_feature_names_out())))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Such as h1_12_7: the degree, then the pixel along birth and along persistence."""
        degrees, settings = self._checked()
        names = [
            "_".join(map(str, (f"h{degree}", *pixel)))
            for degree in degrees
            for pixel in np.ndindex(settings.image_shape(degree))
        ]
        return np.array(names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        return tags

    def _checked(self) -> tuple[list[int], TopologySettings]:
        degrees = np.atleast_1d(self.degrees).tolist()
        if not degrees or not set(degrees) <= set(DEGREES):
            raise WaterprintError(f"degrees must be some of 0, 1 and 2, not {self.degrees!r}")
        return degrees, TopologySettings(**{f.name: getattr(self, f.name) for f in fields(TopologySettings)})


def _row(sample: Cloud | Diagrams, degrees: list[int], settings: TopologySettings, normalise: bool) -> Floats:
    diagrams = (
        sample
        if isinstance(sample, Diagrams)
        else cloud_diagrams(sample, settings.threshold, settings.complex)
    )
    image = l1npi if normalise else persistence_image
    return np.concatenate([image(diagrams, degree, settings).ravel() for degree in degrees])
