"""The images of a run's frames, and the file that holds them."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from itertools import pairwise
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Flags, Floats
from waterprint.errors import WaterprintError
from waterprint.homology.diagrams import DEGREES
from waterprint.outputs import output_file
from waterprint.uncertainty import Blocks, MeanWithError

from ..results import Result
from .images import MOST_WEIGHT_OUTSIDE, why_empty, why_outside
from .settings import TopologySettings

FORMAT_VERSION = 2
RING_SIZES = 6
MOST_RUNS = 30  # in a comparison
FEATURES = ("components", "loops", "voids")  # by degree
Images = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class ImageSeries(Result):
    """What was measured on each frame of a run. Every array has a row for each frame.

    Attributes
    ----------
    l1npis : tuple of arrays
        One for each degree, NaN in frames with no finite bar.
    weights, lost : (frames, 3) arrays
        The sum of each raw image, for one copy of the cell, and the share that lay outside the window.
    infinite, cut_off, copies : arrays
        As in `Diagrams`.
    rdf : array
        ρ g(r) of the oxygens in Å⁻³, between the settings' `rdf_edges`.
    density : (frames,) array
        Waters in an Å³ of the cell.
    rings : (frames, 6) array
        Rings of 3 to 8 for each water. NaN where they were not counted.
    """

    drawn_by = "topology.output:persistence_page"

    name: str
    settings: TopologySettings
    l1npis: tuple[Images, ...]
    steps: NDArray[np.int64]
    waters: NDArray[np.int64]
    copies: NDArray[np.int64]
    infinite: NDArray[np.int64]
    cut_off: NDArray[np.int64]
    weights: Floats
    lost: Floats
    rdf: Floats
    density: Floats
    rings: Floats

    def __len__(self) -> int:
        return len(self.steps)

    def __repr__(self) -> str:
        return f"<ImageSeries of {self.name}: {len(self)} frames>"

    @property
    def degrees(self) -> list[int]:
        """Those in which the run has a mean L1NPI."""
        return [degree for degree in DEGREES if not self.why_undefined(degree)]

    def has_image(self, degree: int) -> Flags:
        return self.weights[:, degree] > 0

    def images(self, degree: int, normalised: bool = True) -> Images:
        """The L1NPIs, or the raw images, of the frames that have one."""
        defined = self.has_image(degree)
        images = self.l1npis[degree][defined]
        return images if normalised else (images.T * self.weights[defined, degree].astype(np.float32)).T

    def mean(self, degree: int = 1) -> Floats:
        """The run's descriptor: the mean of its L1NPIs."""
        if reason := self.why_undefined(degree):
            raise WaterprintError(f"{self.name}: {reason}")
        return self.images(degree).mean(axis=0, dtype=float)

    def error(self, degree: int = 1) -> MeanWithError:
        """The same mean, with each pixel's error over time."""
        images = self.images(degree)
        blocks = Blocks(len(images))
        for place, image in enumerate(images):
            blocks.add(place, {"sum": image, "frames": 1})
        return blocks.ratio("sum", "frames")

    def why_undefined(self, degree: int) -> str | None:
        """Why there is no mean L1NPI in this degree, or None if there is one."""
        return self.why_outside(degree) or (None if self.has_image(degree).any() else why_empty(degree))

    def why_outside(self, degree: int) -> str | None:
        lost = self.lost[:, degree]
        share = lost.sum() / max(np.count_nonzero(lost + self.weights[:, degree]), 1)
        return why_outside(share, degree, self.settings) if share > MOST_WEIGHT_OUTSIDE else None

    def notes(self) -> list[str]:
        """What a reader of the images should know."""
        notes = []
        if self.copies.max() > 1:
            notes.append(
                f"The cell is narrower than three thresholds, so up to {self.copies.max()} copies of it were "
                "used. Raw images are those of one copy."
            )
        for degree in DEGREES:
            cut_off, empty = self.cut_off[:, degree], np.count_nonzero(~self.has_image(degree))
            if cut_off.any():
                cure = (
                    "; raise it to include them" if degree else ", as vapour and separate bodies of water do"
                )
                notes.append(
                    f"In {np.count_nonzero(cut_off)} of {len(self)} frames, up to {cut_off.max()} "
                    f"{FEATURES[degree]} are left out of the images because they outlive the threshold of "
                    f"{self.settings.threshold:g} Å{cure}."
                )
            if reason := self.why_undefined(degree):
                notes.append(f"No image of {FEATURES[degree]}: {reason}.")
            elif empty:
                notes.append(
                    f"{empty} of {len(self)} frames have no finite {FEATURES[degree]}, and are skipped."
                )
        return notes

    def save(self, path: str | PathLike[str]) -> Path:
        """Write a NumPy .npz file, which `load` and `waterprint compare` read."""
        header = {"format": FORMAT_VERSION, "name": self.name, "settings": asdict(self.settings)}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {f"l1npi{degree}": self.l1npis[degree] for degree in DEGREES}
        with output_file(path) as draft, draft.open("wb") as file:
            np.savez(file, header=json.dumps(header, default=np.generic.item), **arrays)
        return Path(path)

    @classmethod
    def load(cls, path: str | Path) -> "ImageSeries":
        try:
            with np.load(path) as file:
                header = json.loads(str(file["header"]))
                if header["format"] <= FORMAT_VERSION:
                    l1npis = tuple(file[f"l1npi{degree}"] for degree in DEGREES)
                    uncounted = {"rings": np.full((len(l1npis[0]), RING_SIZES), np.nan)}  # in format 1
                    arrays = uncounted | {name: file[name] for name in _ARRAYS if name in file}
                    return cls(header["name"], TopologySettings(**header["settings"]), l1npis, **arrays)
        except (KeyError, TypeError, ValueError, EOFError, BadZipFile):
            raise WaterprintError(
                f"{path} is not a whole file of images from `waterprint persistence`"
            ) from None
        raise WaterprintError(
            f"{path} has format {header['format']}, and this Waterprint reads up to {FORMAT_VERSION}: upgrade"
        )


_ARRAYS = [field.name for field in fields(ImageSeries) if field.name not in ("name", "settings", "l1npis")]


def check_run_count(count: int) -> None:
    if not 2 <= count <= MOST_RUNS:
        raise WaterprintError(f"a comparison takes from 2 to {MOST_RUNS} runs, not {count}")


def check_same_settings(named: Iterable[tuple[str, TopologySettings]]) -> None:
    for (first, first_settings), (second, second_settings) in pairwise(named):
        ours, theirs = asdict(first_settings), asdict(second_settings)
        if changes := [
            f"{key} {ours[key]} against {theirs[key]}" for key in ours if ours[key] != theirs[key]
        ]:
            raise WaterprintError(
                f"the images of {first} and of {second} have different settings ({'; '.join(changes)}), "
                "so they do not compare: make them with the same"
            )
