"""A simulation's settings, and the folder of plain LAMMPS inputs that they become."""

import re
import shutil
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from cyclopts import Parameter

from waterprint.arrays import Floats
from waterprint.bounds import bounded, check_bounds
from waterprint.commands.options import pairs_of
from waterprint.errors import WaterprintError
from waterprint.outputs import output_file
from waterprint.readers.structures import load_structure
from waterprint.store.plan import Plan

from .start import read_start, write_data

INPUTS = Path(str(files("waterprint.inputs")))
SCRIPT = "run.in"
HEADING = "# Written by `waterprint simulate`. Plain LAMMPS goes on with: lmp -in run.in -var resume yes\n"
ALIASES = {"sw": "mw", "stillingerweber": "mw"}
# The molecules by default, and the copies of the crystal that the input makes.
CRYSTALS = {"ice": (768, 1), "coexistence": (864, 2)}
FEWEST_COEXISTING = 800  # with fewer, the liquid is a film so thin that it freezes above the melting point
MAY_CHANGE = {"duration", "checkpoint"}  # on resuming


@Parameter(name="*", group="Simulation")
@dataclass(frozen=True, kw_only=True)
class Simulation:
    """What to simulate. A setting left as None takes the inputs' default, or the resumed run's value.

    Parameters
    ----------
    model
        tip3p, spce, tip4p-ew, tip4p-2005 (the default), tip4p-ice, opc or mw.
    system
        By default, bulk. coexistence finds the melting point, and has longer times by default.
    structure
        Start from the last frame of any readable file of pure water. With --system ice, the cell's axes
        then move separately; as a slab, it gets vacuum along z.
    molecules
        512, or 729 in a slab. Ice takes the nearest whole crystal: 768, or 864 for coexistence.
    temperature
        In K: 300, or 200 for ice. Coexistence starts from 260.
    pressure
        In atm: 1.
    equilibration
        Time before the first frame, in ps: 50.
    duration
        Time recorded, in ps: 200.
    interval
        Time between frames, in ps: 0.2.
    checkpoint
        Time between checkpoints, in ps: 10.
    seed
        For the starting structure, the velocities and the thermostat: 1.
    lambda_
        The Stillinger-Weber tetrahedrality of mw: 23.15.
    cutoff
        Of the pair forces of an atomistic model, in Å: 8.5.
    vacuum
        Between a slab and its image, in Å: 60.
    descriptors
        Those to record, in place of the default ones.
    set
        Further keywords of the fix, as in soap_sample=all soap_sigma=1.
    """

    model: str | None = None
    system: Literal["bulk", "slab", "ice", "coexistence"] | None = None
    structure: Path | None = None
    molecules: Annotated[int | None, Parameter(alias="-n")] = bounded(None, 64, 100_000_000)
    temperature: Annotated[float | None, Parameter(alias="-T")] = bounded(None, 1.0, 5000.0)
    pressure: float | None = bounded(None, -10_000.0, 100_000.0)
    equilibration: float | None = bounded(None, 0.0, 1e9)
    duration: float | None = bounded(None, 0.001, 1e9)
    interval: float | None = bounded(None, 0.001, 1e6)
    checkpoint: float | None = bounded(None, 0.001, 1e6)
    seed: int | None = bounded(None, 1, 900_000_000)
    lambda_: Annotated[float | None, Parameter(name="--lambda")] = bounded(None, 0.0, 100.0)
    cutoff: float | None = bounded(None, 6.0, 30.0)
    vacuum: float | None = bounded(None, 20.0, 10_000.0)
    descriptors: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None
    set: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None

    def variables(self) -> dict[str, str]:
        """The settings that were given, checked, under the inputs' names for them."""
        check_bounds(self)
        given = {name.rstrip("_"): value for name, value in asdict(self).items() if value is not None}
        if self.model is not None:
            given["model"] = _model_named(self.model)
        if self.structure is not None:
            if self.molecules is not None:
                raise WaterprintError("--structure fixes the number of molecules: leave --molecules out")
            given["structure"] = _whole(str(self.structure))
            given["structure_checksum"] = sha256(Path(self.structure).read_bytes()).hexdigest()[:12]
        options = _fix_options(given.pop("descriptors", []), given.pop("set", []), given.get("model") == "mw")
        if options:
            given["options"] = " ".join(options)
        return {name: value if isinstance(value, str) else f"{value:.12g}" for name, value in given.items()}


def is_prepared(folder: Path) -> bool:
    return (folder / SCRIPT).is_file() and (folder / SCRIPT).read_text(errors="replace").startswith(HEADING)


def prepare(folder: Path, given: dict[str, str], resume: bool) -> bool:
    """Fill the folder with the inputs and a `run.in` that sets their variables. True if a run goes on."""
    script = folder / SCRIPT
    begun = (folder / "run.restart").exists()
    if begun and not resume:
        raise WaterprintError(f"{folder} already holds a run: add --resume, or choose another --output")
    if resume and is_prepared(folder):
        stored = read_variables(script) | {"system": script.read_text().split()[-1].removesuffix(".in")}
        if begun:
            given = {name: value for name, value in given.items() if name != "structure"}
            effective = stored | read_variables(folder / "run.settings")
            _require_same(given, effective)
            stored["duration"] = effective["duration"]
        given = stored | given
    variables = dict(given)
    system = variables.pop("system", "bulk")
    _require_relevant(variables, system)
    # Only the word goes into the input, since LAMMPS would misread many a path.
    structure, start = variables.get("structure"), None
    usual, copies = CRYSTALS.get(system, (0, 1))
    if structure and structure != "yes":
        vacuum = (read_variables(INPUTS / "parts/settings.in") | variables)["vacuum"]
        start = read_start(
            Path(structure), variables.get("model") == "mw", float(vacuum) * (system == "slab")
        )
        variables |= {"structure": "yes", "molecules": str(copies * len(start[0]))}
    if system == "coexistence" and int(variables.get("molecules", FEWEST_COEXISTING)) < FEWEST_COEXISTING:
        raise WaterprintError(
            f"coexistence needs {FEWEST_COEXISTING} molecules, to keep its interfaces apart"
        )
    if system in CRYSTALS or structure:
        variables |= {"crystal": "run.data", "copies": "1"}
    lines = [f'variable {name} index "{value}"\n' for name, value in variables.items()]
    with output_file(script) as draft:
        draft.write_text("".join([HEADING, *lines, f"include {system}.in\n"]))
    if not (folder / "parts").exists():
        unused = shutil.ignore_patterns("__*", "plumed", "freezing.in")
        shutil.copytree(INPUTS, folder, ignore=unused, dirs_exist_ok=True)
    if system in CRYSTALS and not (begun or structure):
        molecules = int(variables.get("molecules", usual)) // copies
        start = _grown_crystal(molecules, int(variables.get("seed", 1)))
    if start:
        write_data(folder / "run.data", *start)
    return begun


def read_variables(script: Path) -> dict[str, str]:
    return dict(
        re.findall(r'^variable (\w+) +index "?([^"\n]*?)"? *(?:#.*)?$', script.read_text(), re.MULTILINE)
    )


def _model_named(name: str) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[\W_]", "", text.lower())

    models = {plain(path.stem): path.stem for path in sorted(INPUTS.glob("models/*.in"))}
    if model := (models | ALIASES).get(plain(name)):
        return model
    raise WaterprintError(f"unknown model {name!r}. The models are: {' '.join(models.values())}")


def _fix_options(descriptors: list[str], pairs: list[str], beads: bool) -> list[str]:
    """Checked here, since the fix would object only after the equilibration."""
    names, keywords = " ".join(descriptors).replace(",", " ").split(), pairs_of(pairs)
    Plan.of(names or None, keywords, load_structure).fitted(beads)
    # LAMMPS runs in the simulation's folder, so files need their whole paths.
    names = [
        re.sub(r"[^=:]+\.(py(?=:)|npz(?=:|$))|(?<=ice_structure=)[^:]+", lambda path: _whole(path[0]), name)
        for name in names
    ]
    if "ice_structure" in keywords:
        keywords["ice_structure"] = _whole(keywords["ice_structure"])
    words = [*["descriptors"] * bool(names), *names, *(word for pair in keywords.items() for word in pair)]
    for word in words:
        if not re.fullmatch(r"[\w.+/:=-]+", word, re.ASCII):
            raise WaterprintError(f"LAMMPS would misread {word!r}: use only letters, digits and . + / - _")
    return words


def _whole(path: str) -> str:
    return str(Path(path).expanduser().resolve())


def _require_same(given: dict[str, str], stored: dict[str, str]) -> None:
    for name, value in given.items():
        if name not in MAY_CHANGE and value != stored.get(name):
            raise WaterprintError(
                f"the run to resume has {name} {stored.get(name, 'at its default')}, not {value}: "
                "leave that setting out, or choose another --output"
            )


def _require_relevant(given: dict[str, str], system: str) -> None:
    beads, slab = given.get("model") == "mw", system == "slab"
    for name, applies, owner in [
        ("lambda", beads, "--model mw"),
        ("cutoff", not beads, "an atomistic model"),
        ("vacuum", slab, "--system slab"),
        ("pressure", not slab, "bulk, ice or coexistence"),
    ]:
        if name in given and not applies:
            raise WaterprintError(f"--{name} applies only to {owner}")


def _grown_crystal(molecules: int, seed: int) -> tuple[Floats, Floats]:
    """A crystal whose protons are disordered throughout, and not in repeated blocks."""
    from .ice import cell_counts, ice_ih

    positions, edges = ice_ih(cell_counts(molecules), seed)
    return positions, np.diag(edges)
