"""Tells a file's format, first from its first bytes, since LAMMPS's files go by any name, and opens it."""

import re
from codecs import BOM_UTF8
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ..errors import WaterprintError
from ..system.labels import Atoms
from .libraries import library_readers, read_mdanalysis_topology
from .source import Source, blamed_on
from .text import open_bytes, shown


class Format(NamedTuple):
    title: str
    signature: bytes  # how its files begin
    reader: str | None  # None if it holds no frames
    is_binary: bool = False


COMMENTS = rb"(?:\s*#.*\n)*+\s*"
NUMBER = rb"[ \t]+[-+]?[\d.]+(?:[eEdD][-+]?\d+)?"
# By the name that --format takes. The first match wins.
FORMATS = {
    "xtc": Format("XTC", rb"\0\0\x07\xcb", "xdr.Xtc", True),
    "trr": Format("TRR", rb"\0\0\x07\xc9", "xdr.Trr", True),
    "dcd": Format("DCD", rb"(T\0\0\0|\0\0\0T)CORD", "dcd.Dcd", True),
    "netcdf": Format("NetCDF", rb"(?s)CDF[\x01\x02\x05]|\x89HDF.*_NCProperties", "netcdf.NetCdf", True),
    "h5md": Format("H5MD", rb"\x89HDF", "h5md.open_h5md", True),
    "tpr": Format("TPR", rb"\0\0\0.{5}VERSION", None, True),
    "lammps-dump": Format("LAMMPS dump", COMMENTS + rb"ITEM:", "dump.Dump"),
    "psf": Format("PSF", rb"\s*PSF", None),
    "prmtop": Format("PRMTOP", rb"%(VERSION|FLAG)", None),
    "lammps-data": Format("LAMMPS data", rb"(?s).*?\n[ \t]*\d+[ \t]+atoms\b.*?(xlo\s+xhi|avec)", "data.Data"),
    "mmcif": Format(
        "mmCIF",
        rb"(?s)(?:\s*#[^\n]*\n)*+\s*data_.*?\n_(atom_site|cell|entry)\.",
        "libraries.open_mmcif",
    ),
    "gro": Format("GRO", rb".*\n[ \t]*\d+\s*\n.{20}[-\d ]+\.\d+[-\d ]+\.\d+[-\d ]+\.\d", "gro.Gro"),
    "xyz": Format(
        "XYZ", COMMENTS + rb"\d+[ \t\r]*\n(.*Properties|.*\n\s*\S+" + NUMBER * 3 + rb")", "xyz.Xyz"
    ),
    "pdb": Format("PDB", rb"(?s)(.*?\n)?(ATOM  |HETATM|CRYST1|REMARK)", "pdb.Pdb"),
}


def open_source(path: Path, kind: str | None = None, atom_count: int | None = None) -> Source:
    """`kind` is the format's name, if the user gave it. Some formats need the topology's `atom_count`."""
    start = _first_bytes(path)
    if own := _own_format(start, kind):
        return _open_own(path, own, start)
    failures = []
    for title, reader in library_readers(path, kind, atom_count).items():
        try:
            with blamed_on(str(path), title):
                return reader()
        except WaterprintError as error:
            failures.append(error)
    if not kind and re.match(COMMENTS + rb"\d+[ \t\r]*\n", start):  # its own reader says best what is amiss
        return _open_own(path, FORMATS["xyz"], start)
    if failures:
        is_doubtful = not kind and not isinstance(failures[0].__cause__, WaterprintError)
        raise WaterprintError(f"{failures[0]}{'. If it has another format, give --format' * is_doubtful}")
    raise WaterprintError(f"{path}: {_why_unknown(path, start, kind)}")


def read_topology(path: Path) -> Atoms:
    """The atoms of a topology file, or of the first frame of any trajectory."""
    own = _own_format(_first_bytes(path), None)
    if own and not own.reader:
        with blamed_on(str(path), f"{own.title} file"):
            return read_mdanalysis_topology(path, own.title)
    if not own:
        with suppress(WaterprintError), blamed_on(str(path)):
            return read_mdanalysis_topology(path, None)
    with closing(open_source(path)) as source, blamed_on(str(path), "topology"):
        if not len(source):
            raise WaterprintError("it holds no whole frame")
        return source.atoms(0)


def _first_bytes(path: Path) -> bytes:
    if path.is_dir():
        return b""
    if not path.is_file():
        raise WaterprintError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
    start = b""
    with blamed_on(str(path), "compressed file"), open_bytes(path) as stream, suppress(EOFError):
        while len(start) < 1 << 14 and (more := stream.read1(1 << 14)):
            start += more
    start = start.removeprefix(BOM_UTF8)
    if not start.strip():
        raise WaterprintError(f"{path}: the file is empty")
    if not _is_binary(start) and b"\r" in start and b"\n" not in start:
        raise WaterprintError(f"{path}: its lines end in CR alone; save it with Unix or Windows line ends")
    return start


def _is_binary(start: bytes) -> bool:
    return sum(byte < 9 for byte in start[:256]) > 2  # a stray NUL does not make text binary


def _own_format(start: bytes, kind: str | None) -> Format | None:
    if kind:
        return FORMATS.get(kind.lower())
    matching = (own for own in FORMATS.values() if own.is_binary == _is_binary(start))
    return next((own for own in matching if re.match(own.signature, start)), None)


def _open_own(path: Path, own: Format, start: bytes) -> Source:
    if own.reader is None:
        raise WaterprintError(
            f"{path}: a {own.title} file holds no frames; give it as the --topology of a trajectory"
        )
    module, name = own.reader.split(".")
    with blamed_on(str(path), f"{own.title} file"):
        with path.open("rb") as stream:
            if own.is_binary and stream.read(4) != start[:4]:
                raise WaterprintError(f"only text is read compressed; unpack this {own.title} file first")
        return getattr(import_module(f".{module}", __package__), name)(path)


def _why_unknown(path: Path, start: bytes, kind: str | None) -> str:
    if kind:
        return f"the format {kind!r} is none of {', '.join(FORMATS)}, and unknown to ASE and MDAnalysis"
    if path.is_dir():
        return "it is a folder, and holds no DeePMD set: list the trajectory's files"
    if _is_binary(start):
        return "binary data of no known format: give --format. Text must be ASCII or UTF-8"
    first_line = start.lstrip().partition(b"\n")[0]
    return f"no known format begins with {shown(first_line)}: give --format"
