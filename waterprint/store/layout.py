"""Where each part of a frame lies in the H5MD file."""

from dataclasses import dataclass
from math import prod

import h5py
import numpy as np

from .. import __version__
from ..descriptors.table import DESCRIPTORS
from .header import Header

STEP = "particles/trajectory/box/edges/step"  # written last: only this many frames are whole
TIME = "particles/trajectory/box/edges/time"
CELL = "particles/trajectory/box/edges/value"
POSITIONS = "particles/trajectory/position/value"
SOAP = "soap/value"
SOAP_COLUMNS = "soap/water"
FINAL_STEP = "parameters/final_step"  # where the simulation means to stop; -1 if unknown

SMALLEST_CHUNK = 4096  # bytes
LARGEST_CHUNK = 2**26


def values_path(name: str) -> str:
    return f"particles/water/{name}/value"


def summary_path(name: str) -> str:
    return f"observables/{name}/value"


def skipped_path(name: str) -> str:
    return f"observables/{name}/skipped"


@dataclass(frozen=True)
class Series:
    """A dataset that grows by one entry of this shape for each frame."""

    dtype: str
    shape: tuple[int, ...] = ()
    unit: str = ""

    @property
    def bytes(self) -> int:
        return np.dtype(self.dtype).itemsize * prod(self.shape)

    @property
    def chunks(self) -> tuple[int, ...]:
        """Chunks are not compressed: noisy floats hardly shrink, and every other rank would wait for it."""
        if self.bytes > LARGEST_CHUNK:
            return (1, -(-self.shape[0] // -(-self.bytes // LARGEST_CHUNK)), *self.shape[1:])
        return (max(SMALLEST_CHUNK // self.bytes, 1), *self.shape)


def series_of(header: Header) -> dict[str, Series]:
    """Every growing dataset, by path. The step comes last."""
    series = {CELL: Series("f8", (3, 3), "Angstrom"), TIME: Series("f8", unit="ps")}
    if header.plan.positions:
        series[POSITIONS] = Series("f4", (len(header.ids), 3), "Angstrom")
    for name in header.names:
        power = DESCRIPTORS[name].length_power
        unit = {0: "", 1: "Angstrom"}.get(power, f"Angstrom{power:+d}")
        series[values_path(name)] = Series("f4", (len(header.rows),), unit)
        series[summary_path(name)] = Series("f8", unit=unit)
        series[skipped_path(name)] = Series("i4")
    if header.plan.soap_sample:
        series[SOAP] = Series("f4", (header.plan.soap_sample, header.soap_size))
        series[SOAP_COLUMNS] = Series("i4", (header.plan.soap_sample,))
    return series | {STEP: Series("i8")}


def frame_bytes(header: Header) -> int:
    return sum(series.bytes for series in series_of(header).values())


def lay_out(file: h5py.File, header: Header) -> dict[str, h5py.Dataset]:
    """Make every object of an empty file, as a file with live readers can gain none later."""
    file.create_group("h5md").attrs["version"] = np.array([1, 1], "i4")
    file.create_group("h5md/author").attrs["name"] = np.bytes_("unknown")
    file.create_group("h5md/creator").attrs.update(
        name=np.bytes_("Waterprint"), version=np.bytes_(__version__)
    )
    header.write(file)
    file[FINAL_STEP] = np.array([-1], "i8")

    datasets = {}
    for path, series in series_of(header).items():
        datasets[path] = file.create_dataset(
            path, (0, *series.shape), series.dtype, maxshape=(None, *series.shape), chunks=series.chunks
        )
        if series.unit:
            datasets[path].attrs["unit"] = series.unit
    for path, dataset in datasets.items():
        if path.endswith("/value") and path != CELL:
            dataset.parent["step"], dataset.parent["time"] = datasets[STEP], datasets[TIME]

    box = file["particles/trajectory/box"]
    box.attrs["dimension"] = np.int32(3)
    box.attrs["boundary"] = np.where(header.pbc, b"periodic", b"none")
    file["particles/trajectory/id"] = file["parameters/system/ids"]
    file["particles/water/box"] = box
    file["particles/water/id"] = header.oxygen_ids
    if header.plan.soap_sample:
        labels = np.array(header.plan.settings.soap.labels(header.water.beads), "S")
        file.create_dataset("soap/label", data=labels, compression="gzip")
    return datasets
