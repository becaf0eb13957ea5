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
        matrix, offsets, logs = self._clusters
        squares = ((np.nan_to_num(points, nan=1e6) @ matrix - offsets) ** 2).reshape(-1, *self.means.shape)
        logits = logs - np.einsum("ijk->ij", squares) / 2
        best, rows = logits.argmax(axis=1), np.arange(len(points))
        weights = np.exp(np.maximum(logits - logits[rows, best][:, None], -50))
        posterior = np.vecdot(weights, self.labels == self.labels[best][:, None]) / weights.sum(axis=1)
        excess = squares[rows, best, : self.averaged].sum(axis=1) / self.limits[best]
        familiar = 1 / (1 + np.minimum(excess, 100) ** STEEPNESS)
        is_known = excess < 1
        return np.where(is_known, self.labels[best], 0.0), np.where(
            is_known, posterior * familiar, 1 - familiar
        )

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
    def _clusters(self) -> tuple[Floats, Floats, Floats]:
        """All the whiteners side by side, the means in their coordinates, and the Gaussians' log heights."""
        offsets = np.einsum("ij,ijk->ik", self.means, self.whiteners).ravel()
        return np.hstack(list(self.whiteners)), offsets, np.log(self.whiteners.diagonal(0, 1, 2)).sum(axis=1)
