"""A trained model that classes molecules, and its file, which is plain data."""

import json
import zlib
from dataclasses import asdict, dataclass
from functools import cached_property
from io import BytesIO
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from ..arrays import Floats, Indices
from ..errors import WaterprintError
from ..outputs import output_file
from .environment import FADE
from .soap import Soap, Spectra

FORMAT_VERSION = 1
UNKNOWN = "unknown"
ARRAYS = ("axes", "means", "whiteners", "labels", "limits", "score_weights", "score_offsets")
MOST_ROUNDS = 5
LARGEST_FILE = 2**28  # bytes, unpacked
STEEPNESS = 8  # of the fall in confidence at a limit


@dataclass(frozen=True, eq=False)
class Model:
    """Gaussian clusters in a few linear combinations of a molecule's features.

    Attributes
    ----------
    classes : tuple of str
        "unknown" comes first.
    spectra, words
        The features: the oxygens' SOAP vector at unit length, or else these descriptors.
    waters : tuple of str
        What it was trained on: "beads", "molecules", or both.
    axes : (features, K) array
        The first `averaged` coordinates are averaged with the four nearest neighbours', `rounds` times over.
    means, whiteners : (clusters, K) and (clusters, K, K) arrays
        The whiteners are upper triangles, so the first coordinates can be judged alone.
    labels, limits : (clusters,) arrays
        Each cluster's class, and the squared distance in the averaged coordinates at which it ends.
    score_weights, score_offsets : (features, classes - 1) and (classes - 1,) arrays
        Give the logits of the smooth score, which is not averaged.
    """

    classes: tuple[str, ...]
    spectra: Spectra | None
    words: tuple[str, ...]
    waters: tuple[str, ...]
    rounds: int
    averaged: int
    axes: Floats
    means: Floats
    whiteners: Floats
    labels: Indices
    limits: Floats
    score_weights: Floats
    score_offsets: Floats

    def classified(self, points: Floats) -> tuple[Floats, Floats]:
        """Each point's class, and the confidence in that from 0 to 1."""
        centre, forms, logs = self._quadratic_forms
        columns = np.ones((len(centre) + 1, len(points)))
        columns[:-1] = np.where(np.isfinite(points), points - centre, 1e6).T
        products = np.concatenate([column * columns[k:] for k, column in enumerate(columns)])
        squares, averaged_squares = np.split(forms @ products, 2)
        logits = logs[:, None] - squares / 2
        best = logits.argmax(axis=0)
        weights = np.exp(np.maximum(logits - logits.max(axis=0), -50))
        labels = self.labels[best]
        posterior = (weights * (self.labels[:, None] == labels)).sum(axis=0) / weights.sum(axis=0)
        excess = averaged_squares[best, np.arange(len(points))] / self.limits[best]
        familiar, is_known = 1 / (1 + np.minimum(excess, 100) ** STEEPNESS), excess < 1
        return np.where(is_known, labels, 0.0), np.where(is_known, posterior * familiar, 1 - familiar)

    def probabilities(self, features: Floats) -> Floats:
        """The smooth score of each class but "unknown"."""
        logits = features @ self.score_weights + self.score_offsets
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def save(self, path: str | PathLike[str]) -> Path:
        """Write a NumPy .npz file. Its path then stands wherever a descriptor's name can."""
        if Path(path).suffix != ".npz":
            raise WaterprintError(f"a model's file must end in .npz, unlike {path}")
        with output_file(path) as draft:
            draft.write_bytes(self.to_bytes())
        return Path(path)

    def to_bytes(self) -> bytes:
        header = {name: getattr(self, name) for name in ("classes", "words", "waters", "rounds", "averaged")}
        header |= {"model_format": FORMAT_VERSION, "spectra": self.spectra and asdict(self.spectra)}
        file = BytesIO()
        np.savez_compressed(file, header=json.dumps(header), **{own: getattr(self, own) for own in ARRAYS})
        return file.getvalue()

    @classmethod
    def of(cls, content: bytes, name: str) -> "Model":
        try:
            if sum(entry.file_size for entry in ZipFile(BytesIO(content)).infolist()) > LARGEST_FILE:
                raise ValueError
            with np.load(BytesIO(content)) as file:
                header = json.loads(str(file["header"]))
                if (version := header.pop("model_format")) <= FORMAT_VERSION:
                    spectra = header.pop("spectra")
                    plain = {key: tuple(own) if isinstance(own, list) else own for key, own in header.items()}
                    spectra = spectra and Spectra(**spectra | {"soap": Soap(**spectra["soap"])})
                    return cls(spectra=spectra, **plain, **{own: file[own] for own in ARRAYS})._tried()  # type: ignore[arg-type]
        except (KeyError, TypeError, ValueError, IndexError, EOFError, BadZipFile, zlib.error):
            raise WaterprintError(f"{name} is not a whole model from `waterprint train`") from None
        raise WaterprintError(f"{name} has format {version}, which needs a newer Waterprint")

    def _tried(self) -> "Model":
        """Arrays that do not go together fail here, and not in the middle of a run."""
        features = np.zeros((1, self.spectra.soap.size(True) if self.spectra else len(self.words)))
        self.classified(features @ self.axes)
        if self.spectra:
            FADE.accepted(self.spectra.fade)
        if self.probabilities(features).size + 1 != len(self.classes) or self.rounds not in range(
            MOST_ROUNDS + 1
        ):
            raise ValueError
        return self

    @cached_property
    def _quadratic_forms(self) -> tuple[Floats, Floats, Floats]:
        """An origin, the squared distances as sums over products of coordinates, and the log heights.

        The coordinates end in a 1. The distances to all clusters come first, then those in the averaged
        coordinates alone.
        """
        centre = self.means.mean(axis=0)
        maps = np.hstack([self.whiteners, (centre - self.means)[:, None] @ self.whiteners])
        matrices = np.concatenate([part @ part.mT for part in (maps, maps[..., : self.averaged])])
        first, second = np.triu_indices(len(centre) + 1)
        forms = matrices[:, first, second] * np.where(first == second, 1, 2)
        return centre, forms, np.log(self.whiteners.diagonal(0, 1, 2)).sum(axis=1)
