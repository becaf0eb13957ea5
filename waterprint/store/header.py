"""What holds for a whole file: the system, the plan, and where the frames came from."""

import filecmp
from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib.metadata import version
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import __version__
from ..arrays import Flags, Indices
from ..errors import WaterprintError
from ..system.elements import same_elements
from ..system.frame import Frame
from ..system.water import Water
from .plan import Plan

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Header:
    plan: Plan  # fitted to this system
    elements: NDArray[np.str_]
    ids: NDArray[np.int64]  # the atoms' numbers in the program that made them
    pbc: Flags
    water: Water
    rows: Indices  # the waters that are stored
    source: dict[str, str]  # such as the stride; appending requires the same
    segment: int = 1  # 2 in run.2.h5md, when that follows run.h5md

    @classmethod
    def of(
        cls,
        frame: Frame,
        plan: Plan,
        source: Mapping[str, str],
        rows: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> "Header":
        """The header for a run that starts with this frame. By default, all waters are stored."""
        stored = np.asarray(np.arange(len(frame.water)) if rows is None else rows, np.intc)
        numbers = np.asarray(np.arange(len(frame)) + 1 if ids is None else ids, np.int64)
        fitted = plan.fitted(frame.water.beads, len(stored))
        return cls(fitted, frame.elements, numbers, frame.pbc, frame.water, stored, dict(source))

    @property
    def names(self) -> list[str]:
        return list(self.plan.descriptors or ())

    @property
    def soap_size(self) -> int:
        return self.plan.settings.soap.size(self.water.beads)

    @property
    def oxygen_ids(self) -> NDArray[np.int64]:
        """The id of each stored water's oxygen."""
        return self.ids[self.water.oxygens[self.rows]]

    def difference(self, other: "Header") -> str | None:
        """The first thing that keeps another header's frames out of this one's file."""
        if len(self.ids) != len(other.ids):
            return f"it has {len(self.ids)} atoms, not {len(other.ids)}"
        for what, own, theirs in (
            ("atom ids", self.ids, other.ids),
            ("periodic axes", self.pbc, other.pbc),
            ("water molecules", self.water.oxygens, other.water.oxygens),
            ("selected molecules", self.rows, other.rows),
        ):
            if not np.array_equal(own, theirs):
                return f"it has other {what}"
        if not same_elements(self.elements, other.elements):
            return "it has other elements"
        stored, asked = self._choices(), other._choices()
        if _has_moved(self.plan.settings.ice_structure, other.plan.settings.ice_structure):
            asked["ice_structure"] = stored["ice_structure"]
        for key in stored | asked:
            if stored.get(key) != asked.get(key):
                return f"it has {key} {stored.get(key, 'unset')}, not {asked.get(key, 'unset')}"
        return None

    def _choices(self) -> dict[str, str]:
        return {"descriptors": " ".join(self.names)} | self.plan.keywords() | self.source

    def write(self, file: h5py.File) -> None:
        group = file.create_group("parameters")
        group.attrs.update(
            format_version=FORMAT_VERSION, segment=self.segment, descriptors=" ".join(self.names)
        )
        group.create_group("settings", track_order=True).attrs.update(self.plan.keywords())
        group.create_group("source").attrs.update(self.source)
        libraries = {name: version(name) for name in ("dscribe", "h5py", "numpy", "scipy")}
        group.create_group("versions").attrs.update(libraries, waterprint=__version__)
        system = {
            "elements": np.char.encode(self.elements),
            "ids": self.ids,
            "pbc": self.pbc,
            "rows": self.rows,
        }
        for name, array in (system | vars(self.water)).items():
            if array is not None:
                group[f"system/{name}"] = array

    @classmethod
    def read(cls, file: h5py.File) -> "Header":
        found = file["parameters"].attrs.get("format_version") if "parameters" in file else None
        if found is None or "parameters/system" not in file:
            raise WaterprintError(
                f"{file.filename} was not written by Waterprint. `waterprint analyze` reads trajectories"
            )
        if found > FORMAT_VERSION:
            raise WaterprintError(
                f"{file.filename} has format version {found}, which needs a newer Waterprint"
            )
        group = file["parameters"]
        system = {name: dataset[()] for name, dataset in group["system"].items()}
        return cls(
            Plan.from_keywords(dict(group["settings"].attrs), group.attrs["descriptors"].split()),
            np.char.decode(system["elements"]),
            system["ids"],
            system["pbc"],
            Water(**{part.name: system.get(part.name) for part in fields(Water)}),  # type: ignore[arg-type]
            system["rows"],
            dict(group["source"].attrs),
            int(group.attrs["segment"]),
        )


def _has_moved(stored: str | None, asked: str | None) -> bool:
    """Whether a file was moved or copied with its run, as from one job's scratch folder to the next."""
    if stored is None or asked is None or Path(stored).name != Path(asked).name:
        return False
    return not Path(stored).is_file() or filecmp.cmp(stored, asked, shallow=False)
