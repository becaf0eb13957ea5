"""Where each part of a frame lies in the H5MD file."""

from dataclasses import dataclass
from math import prod
from typing import Any

import h5py
import numpy as np

from .. import __version__
from ..descriptors.columns import LENGTH, SUPERSCRIPTS, Column
from .atoms import FIELDS, WATER_ID
from .header import Header

STEP = "particles/trajectory/box/edges/step"  # written last: only this many frames are whole
TIME = "particles/trajectory/box/edges/time"
CELL = "particles/trajectory/box/edges/value"
ORIGIN = "origin/value"
POSITIONS = "particles/trajectory/position/value"
IMAGES = "particles/trajectory/image/value"
MOLECULES = "observables/molecules/value"
SOAP = "soap/value"
SOAP_COLUMNS = "soap/water"
CHECKSUMS = "checksums/value"  # a column for each dataset of `series_of`
FINAL_STEP = "parameters/final_step"  # where the simulation means to stop; -1 if unknown

SMALLEST_CHUNK = 4096  # bytes
LARGEST_CHUNK = 2**26


def values_path(name: str) -> str:
    return f"particles/water/{name}/value"


def summary_path(name: str) -> str:
    return f"observables/{name}/value"


def skipped_path(name: str) -> str:
    return f"observables/{name}/skipped"


def atoms_path(field: str) -> str:
    """Of a field of `atoms.FIELDS`, in a file whose atoms change."""
    return f"particles/{field}/value"


@dataclass(frozen=True)
class Series:
    """A dataset that grows by one entry of this shape for each frame. `fill` stands for what is absent."""

    dtype: str
    shape: tuple[int, ...] = ()
    unit: str = ""
    fill: Any = 0
    is_repetitive: bool = False

    @property
    def bytes(self) -> int:
        return np.dtype(self.dtype).itemsize * prod(self.shape)

    @property
    def chunks(self) -> tuple[int, ...]:
        if self.bytes > LARGEST_CHUNK:
            return (1, -(-self.shape[0] // -(-self.bytes // LARGEST_CHUNK)), *self.shape[1:])
        return (1 if self.is_repetitive else max(SMALLEST_CHUNK // self.bytes, 1), *self.shape)

    @property
    def filters(self) -> dict[str, Any]:
        """Floats hardly shrink. A chunk of several frames is rewritten, so a kill could tear a filter."""
        if self.is_repetitive:
            return {"compression": "gzip", "compression_opts": 1}
        return {"fletcher32": self.chunks[0] == 1}

    def padded(self, block: np.ndarray) -> np.ndarray:
        """Frames of a narrower series, filled up to this shape."""
        if block.shape[1:] == self.shape:
            return block
        whole = np.full((len(block), *self.shape), self.fill, self.dtype)
        whole[:, : block.shape[1]] = block[:, : self.shape[0]]
        return whole


def series_of(header: Header) -> dict[str, Series]:
    """Every dataset that has a checksum, by path. The step comes last."""
    atoms, waters = header.atom_slots, header.water_slots
    series = {
        CELL: Series("f8", (3, 3), "Angstrom"),
        ORIGIN: Series("f8", (3,), "Angstrom"),
        TIME: Series("f8", unit="ps"),
    }
    if header.plan.positions:
        series[POSITIONS] = Series("f4", (atoms, 3), "Angstrom", np.nan)
        series[IMAGES] = Series("i4", (atoms, 3), is_repetitive=True)
    for column in header.columns:
        series[values_path(column.name)] = Series("f4", (waters,), _h5md_unit(column), np.nan)
        series[summary_path(column.name)] = Series("f8", unit=_h5md_unit(column))
        series[skipped_path(column.name)] = Series("i4")
    if header.sample_size:
        series[SOAP] = Series("f4", (header.sample_size, header.soap_size), fill=np.nan)
        series[SOAP_COLUMNS] = Series("i4", (header.sample_size,), fill=-1)
    if header.atoms is None:
        series[MOLECULES] = Series("i4")
        for field, (kind, fill) in FIELDS.items():
            series[atoms_path(field)] = Series(
                kind, (waters if field == WATER_ID else atoms,), "", fill, True
            )
    return series | {STEP: Series("i8")}


def frame_bytes(header: Header) -> int:
    """Leaving out what is compressed, which is next to nothing."""
    return sum(4 + series.bytes * (not series.is_repetitive) for series in series_of(header).values())


def lay_out(file: h5py.File, header: Header) -> dict[str, h5py.Dataset]:
    """Make every object of an empty file, as a file with live readers can gain none later."""
    file.create_group("h5md").attrs["version"] = np.array([1, 1], "i4")
    file.create_group("h5md/author").attrs["name"] = np.bytes_("unknown")
    file.create_group("h5md/creator").attrs.update(
        name=np.bytes_("Waterprint"), version=np.bytes_(__version__)
    )
    file.create_group("h5md/modules/units").attrs.update(
        version=np.array([1, 0], "i4"), system=np.bytes_("SI")
    )
    header.write(file)
    file[FINAL_STEP] = np.array([-1], "i8")

    datasets, checked = {}, series_of(header)
    for path, series in (checked | {CHECKSUMS: Series("u4", (len(checked),))}).items():
        datasets[path] = file.create_dataset(
            path,
            (0, *series.shape),
            series.dtype,
            maxshape=(None, *series.shape),
            chunks=series.chunks,
            fillvalue=series.fill or None,
            **series.filters,
        )
        if series.unit:
            datasets[path].attrs["unit"] = series.unit
    datasets[CHECKSUMS].attrs["datasets"] = list(checked)
    for path, dataset in datasets.items():
        if path.endswith("/value") and path != CELL:
            dataset.parent["step"], dataset.parent["time"] = datasets[STEP], datasets[TIME]

    mass = file["particles/trajectory/mass"]
    (mass["value"] if header.atoms is None else mass).attrs["unit"] = "g mol-1"
    box = file["particles/trajectory/box"]
    box.attrs["dimension"] = np.int32(3)
    box.attrs["boundary"] = np.where(header.pbc, b"periodic", b"none")
    file["particles/water/box"] = box
    if header.sample_size:
        labels = np.array(header.plan.settings.soap.labels(header.beads), "S")
        file.create_dataset("soap/label", data=labels, compression="gzip")
    return datasets


def _h5md_unit(column: Column) -> str:
    """Å⁻³ becomes Angstrom-3. A unit that is no power of Å stays as the user wrote it."""
    if not (power := column.length_power) or not LENGTH.fullmatch(column.unit.translate(SUPERSCRIPTS)):
        return column.unit
    return "Angstrom" if power == 1 else f"Angstrom{power:+d}"
