"""Tells a file's format from its first bytes, since LAMMPS's files go by any name, and opens it."""

import re
from codecs import BOM_UTF8
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path

from ..errors import WaterprintError
from ..system.labels import Atoms
from .objects import universe_atoms
from .source import Source, blamed_on, quietly
from .text import OPENERS, open_bytes, shown

# A format's name, how its files begin, and its reader (None: it holds no frames). The first match wins.
BINARY = [
    ("XTC", rb"\0\0\x07\xcb", "xdr.Xtc"),
    ("TRR", rb"\0\0\x07\xc9", "xdr.Trr"),
    ("DCD", rb"(T\0\0\0|\0\0\0T)CORD", "dcd.Dcd"),
    ("NetCDF", rb"CDF[\x01\x02]", "netcdf.NetCdf"),
    ("H5MD", rb"\x89HDF", "h5md.open_h5md"),
    ("TPR", rb"\0\0\0.{5}VERSION", None),
]
TEXT = [
    ("LAMMPS dump", rb"\s*ITEM:", "dump.Dump"),
    ("PSF", rb"\s*PSF", None),
    ("PRMTOP", rb"%(VERSION|FLAG)", None),
    ("LAMMPS data", rb"(?s).*?\n[ \t]*\d+[ \t]+atoms\b.*?(xlo\s+xhi|avec)", "data.Data"),
    ("GRO", rb".*\n[ \t]*\d+\s*\n.{20}[-\d ]+\.\d+[-\d ]+\.\d+[-\d ]+\.\d", "gro.Gro"),
    ("XYZ", rb"\s*\d+[ \t\r]*\n", "xyz.Xyz"),
    ("PDB", rb"(?s)(.*?\n)?(ATOM  |HETATM|CRYST1|REMARK)", "pdb.Pdb"),
]


def open_source(path: Path) -> Source:
    kind, reader = _recognise(path)
    if reader is None:
        raise WaterprintError(
            f"{path}: a {kind} file holds no frames; give it as the --topology of a trajectory"
        )
    module, name = reader.split(".")
    with blamed_on(str(path), f"{kind} file"):
        return getattr(import_module(f".{module}", __package__), name)(path)


def read_topology(path: Path) -> Atoms:
    """The atoms of a topology file, or of the first frame of any trajectory."""
    kind, reader = _recognise(path)
    if reader is not None:
        with closing(open_source(path)) as source, blamed_on(str(path), f"{kind} file"):
            if not len(source):
                raise WaterprintError("it holds no whole frame")
            return source.atoms(0)
    import MDAnalysis

    with blamed_on(str(path), f"{kind} file"), quietly():
        return universe_atoms(MDAnalysis.Universe(str(path), topology_format=kind, to_guess=()))


def _recognise(path: Path) -> tuple[str, str | None]:
    if not path.is_file():
        raise WaterprintError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
    start = b""
    with blamed_on(str(path), "compressed file"), open_bytes(path) as stream, suppress(EOFError):
        while len(start) < 1 << 14 and (more := stream.read1(1 << 14)):
            start += more
    start = start.removeprefix(BOM_UTF8)
    if not start.strip():
        raise WaterprintError(f"{path}: the file is empty")
    is_binary = b"\0" in start[:256]
    if not is_binary and b"\r" in start and b"\n" not in start:
        raise WaterprintError(f"{path}: its lines end in CR alone; save it with Unix or Windows line ends")
    for kind, pattern, reader in BINARY if is_binary else TEXT:
        if re.match(pattern, start):
            if is_binary and path.suffix.lower() in OPENERS:
                raise WaterprintError(f"{path}: only text is read compressed; unpack this {kind} file first")
            return kind, reader
    known = ", ".join(kind for kind, _, _ in (BINARY if is_binary else TEXT))
    if is_binary:
        raise WaterprintError(f"{path}: binary data that is none of {known}; text must be ASCII or UTF-8")
    first_line = start.lstrip().partition(b"\n")[0]
    raise WaterprintError(f"{path}: no known format ({known}) begins with {shown(first_line)}")
