"""What holds for a whole file. It is plain data: reading it runs no code, and needs no descriptor."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from .. import __version__
from ..arrays import Flags, Indices
from ..descriptors.columns import Column
from ..descriptors.contract import Reference
from ..descriptors.settings import declared_settings
from ..errors import WaterprintError
from ..system.frame import Frame
from ..system.summary import frame_summary
from .atoms import FIELDS, WATER_ID, AtomArrays, StoredAtoms, arrays_of
from .plan import Plan

FORMAT_VERSION = 2
HEADER = "parameters/header"
STRUCTURE_PARTS = ("positions", "cell", "elements", "pbc")


@dataclass(frozen=True, eq=False)
class Header:
    columns: tuple[Column, ...]
    plan: Plan  # its settings and what it stores; it has no choices
    pbc: Flags
    beads: bool
    atoms: AtomArrays | None  # None where they change from frame to frame
    atom_slots: int
    water_slots: int
    source: Mapping[str, str]  # such as the stride; appending requires the same
    found: str  # the first frame's water, in words
    references: Mapping[str, Reference] = field(default_factory=dict)  # by path
    segment: int = 1  # 2 in run.2.h5md, when that follows run.h5md

    @classmethod
    def of(cls, frame: Frame, rows: Indices, plan: Plan, source: Mapping[str, str]) -> "Header":
        """For a run that starts with this frame, under a fitted plan."""
        if not len(rows):
            raise WaterprintError(
                f"a file cannot begin at step {frame.step}, where there is no water to store"
            )
        plan.sample_size(len(rows), frame.water.beads)
        return cls(
            tuple(choice.column for choice in plan.choices or ()),
            Plan(None, plan.settings, plan.soap_sample, plan.seed, plan.positions, plan.about),
            frame.pbc,
            frame.water.beads,
            arrays_of(frame, rows),
            len(frame),
            len(rows),
            dict(source),
            frame_summary(frame),
            {str(reference): reference for reference in plan.references()},
        )

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def sample_size(self) -> int:
        return min(self.plan.soap_sample, self.water_slots)

    @property
    def soap_size(self) -> int:
        return self.plan.settings.soap.size(self.beads)

    @cached_property
    def fixed_atoms(self) -> StoredAtoms | None:
        return None if self.atoms is None else StoredAtoms(self.atoms)

    def structure(self, path: str) -> Frame:
        """One that the file holds, by the path that it was read from."""
        return self.references[path].frame

    def keywords(self) -> dict[str, str]:
        """Every choice but the descriptors, as `Plan.of` reads it."""
        storing = {"soap_sample": self.plan.soap_sample, "seed": self.plan.seed}
        storing_words = {name: str(value) for name, value in storing.items()}
        return (
            self.plan.settings.keywords()
            | storing_words
            | {"positions": "yes" if self.plan.positions else "no"}
        )

    def difference(self, other: "Header") -> str | None:
        """The first choice that keeps another header's frames out of this file. Atoms are not compared."""
        if self.beads != other.beads:
            return f"its water is {'beads' if self.beads else 'whole molecules'}"
        if not np.array_equal(self.pbc, other.pbc):
            return "it has other periodic axes"
        stored, asked = self._choices(self.water_slots), other._choices(self.water_slots)
        for key in stored | asked:
            if stored.get(key) != asked.get(key):
                if key.startswith("definition of"):
                    return f"it has another {key}"
                return f"it has {key} {stored.get(key, 'unset')}, not {asked.get(key, 'unset')}"
        return None

    def _choices(self, molecules: int) -> dict[str, str]:
        choices = {"descriptors": " ".join(self.names)} | self.keywords() | dict(self.source)
        choices["soap_sample"] = str(min(self.plan.soap_sample, molecules))
        choices |= {
            f"definition of {column.name}": column.recipe + column.source_hash for column in self.columns
        }
        # A structure counts by its content, since it may move with its run from one job's folder to the next.
        for path, reference in self.references.items():
            choices = {
                key: text.replace(path, f"of hash {reference.digest[:12]}") for key, text in choices.items()
            }
        return choices

    def write(self, file: h5py.File) -> None:
        """Our reader trusts only HEADER and the arrays that it vouches for. The attributes are for others."""
        arrays = {f"particles/{name}": array for name, array in (self.atoms or {}).items()}
        for place, reference in enumerate(self.references.values()):
            parts = {part: np.asarray(getattr(reference.frame, part)) for part in STRUCTURE_PARTS}
            parts["elements"] = parts["elements"].astype("S")
            arrays |= {f"parameters/structures/{place}/{part}": array for part, array in parts.items()}
        for path, array in arrays.items():
            file.create_dataset(
                path, data=array, **({"compression": 1, "shuffle": True} if array.size > 1000 else {})
            )
        described = {
            "columns": [asdict(column) for column in self.columns],
            "keywords": self.keywords(),
            "about": self.plan.about,
            "pbc": self.pbc.tolist(),
            "structures": list(self.references),
            "checksums": {path: checksum(array) for path, array in arrays.items()},
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
        }
        text = np.frombuffer(json.dumps(described).encode(), np.uint8)
        file[HEADER] = text
        group = file["parameters"]
        group.attrs.update(
            format_version=FORMAT_VERSION,
            header_checksum=checksum(text),
            segment=self.segment,
            descriptors=" ".join(self.names),
        )
        libraries = {name: version(name) for name in ("dscribe", "h5py", "numpy", "scipy")}
        for name, entries in {
            "settings": self.keywords(),
            "source": self.source,
            "simulation": self.plan.about,
            "versions": libraries | {"waterprint": __version__},
        }.items():
            group.create_group(name, track_order=True).attrs.update(
                {key: _storable(value) for key, value in entries.items()}
            )

    @classmethod
    def read(cls, file: h5py.File) -> "Header":
        def verified(path: str, expected: int) -> NDArray:
            if checksum(array := file[path][()]) != expected:
                raise OSError(path)
            return array

        described = json.loads(verified(HEADER, file["parameters"].attrs["header_checksum"]).tobytes())
        arrays = {path: verified(path, expected) for path, expected in described["checksums"].items()}
        structures = {}
        for place, path in enumerate(described["structures"]):
            positions, cell, elements, pbc = (
                arrays[f"parameters/structures/{place}/{part}"] for part in STRUCTURE_PARTS
            )
            structures[path] = Frame(positions, cell, elements, pbc)
        load = partial(_among, structures)
        # A later release may know further settings and traits. Its values still open.
        known = {*declared_settings(), "soap_sample", "seed", "positions"}
        keywords = {key: text for key, text in described["keywords"].items() if key in known}
        traits = [trait.name for trait in fields(Column)]
        return cls(
            tuple(
                Column(**{name: entry[name] for name in traits if name in entry})
                for entry in described["columns"]
            ),
            Plan.of(None, keywords | described["about"], load),
            np.array(described["pbc"]),
            atoms={name: arrays[f"particles/{name}"] for name in FIELDS}
            if f"particles/{WATER_ID}" in arrays
            else None,
            references={path: Reference.at(path, load) for path in structures},
            **{name: described[name] for name in _PLAIN_FIELDS},
        )


_PLAIN_FIELDS = ("beads", "atom_slots", "water_slots", "source", "found", "segment")


def _among(structures: Mapping[str, Frame], path: str) -> Frame:
    if path not in structures:
        raise WaterprintError(f"the run does not hold the structure {path}: name it anew with ice_structure")
    return structures[path]


def checksum(array: NDArray) -> int:
    """CRC-32. Unlike HDF5's Fletcher-32, it is not zero for a block of zeros, which is how damage looks."""
    return isal_zlib.crc32(np.ascontiguousarray(array).view(np.uint8).data)


def _storable(value: Any) -> Any:
    """HDF5 takes no text that is not UTF-8, as a file's name may be."""
    return value.encode(errors="replace").decode().replace("\0", " ") if isinstance(value, str) else value
