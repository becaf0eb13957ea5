"""A simulation's settings, and the folder of plain LAMMPS inputs that they become."""

import re
import shutil
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from waterprint.descriptors.table import choose
from waterprint.errors import WaterprintError
from waterprint.store.plan import Plan

INPUTS = Path(str(files("waterprint.inputs")))
SCRIPT = "run.in"
HEADING = "# Written by `waterprint simulate`. Plain LAMMPS goes on with: lmp -in run.in -var resume yes\n"
ALIASES = {"sw": "mw", "stillingerweber": "mw"}
# The molecules by default, and the copies of the crystal that the input makes.
CRYSTALS = {"ice": (768, 1), "coexistence": (864, 2)}
FEWEST_COEXISTING = 800  # with fewer, the liquid is a film so thin that it freezes above the melting point
MAY_CHANGE = {"duration", "checkpoint"}  # on resuming
BOUNDS = {
    "molecules": (64, 100_000_000),
    "temperature": (1, 5000),
    "pressure": (-10_000, 100_000),
    "equilibration": (0, 1e9),
    "duration": (0.001, 1e9),
    "interval": (0.001, 1e6),
    "checkpoint": (0.001, 1e6),
    "seed": (1, 900_000_000),
    "lambda": (0, 100),
    "cutoff": (6, 30),
    "vacuum": (20, 10_000),
}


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
    molecules: Annotated[int | None, Parameter(alias="-n")] = None
    temperature: Annotated[float | None, Parameter(alias="-T")] = None
    pressure: float | None = None
    equilibration: float | None = None
    duration: float | None = None
    interval: float | None = None
    checkpoint: float | None = None
    seed: int | None = None
    lambda_: Annotated[float | None, Parameter(name="--lambda")] = None
    cutoff: float | None = None
    vacuum: float | None = None
    descriptors: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None
    set: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None

    def variables(self) -> dict[str, str]:
        """The settings that were given, checked, under the inputs' names for them."""
        given = {name.rstrip("_"): value for name, value in asdict(self).items() if value is not None}
        for name, (low, high) in BOUNDS.items():
            if name in given and not low <= given[name] <= high:
                raise WaterprintError(f"{name} must be from {low:,.10g} to {high:,.10g}, not {given[name]}")
        if self.model is not None:
            given["model"] = _model_named(self.model)
        options = _fix_options(given.pop("descriptors", []), given.pop("set", []), given.get("model") == "mw")
        if options:
            given["options"] = " ".join(options)
        return {name: value if isinstance(value, str) else f"{value:.12g}" for name, value in given.items()}


def prepare(folder: Path, given: dict[str, str], resume: bool) -> bool:
    """Fill the folder with the inputs and a `run.in` that sets their variables. True if a run goes on."""
    script = folder / SCRIPT
    ours = script.is_file() and script.read_text(errors="replace").startswith(HEADING)
    if not ours and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise WaterprintError(f"{folder} holds other files: choose a new or empty folder with --output")
    begun = (folder / "run.restart").exists()
    if begun and not resume:
        raise WaterprintError(f"{folder} already holds a run: add --resume, or choose another --output")
    if ours and resume:
        stored = read_variables(script) | {"system": script.read_text().split()[-1].removesuffix(".in")}
        if begun:
            effective = stored | read_variables(folder / "run.settings")
            _require_same(given, effective)
            stored["duration"] = effective["duration"]
        given = stored | given
    variables = dict(given)
    system = variables.pop("system", "bulk")
    _require_relevant(variables, system)
    if system == "coexistence" and int(variables.get("molecules", FEWEST_COEXISTING)) < FEWEST_COEXISTING:
        raise WaterprintError(
            f"coexistence needs {FEWEST_COEXISTING} molecules, to keep its interfaces apart"
        )
    if system in CRYSTALS:
        variables |= {"crystal": "run.data", "copies": "1"}
    lines = [f'variable {name} index "{value}"\n' for name, value in variables.items()]
    script.write_text("".join([HEADING, *lines, f"include {system}.in\n"]))
    if not (folder / "parts").exists():
        unused = shutil.ignore_patterns("__*", "plumed", "freezing.in")
        shutil.copytree(INPUTS, folder, ignore=unused, dirs_exist_ok=True)
    if system in CRYSTALS and not begun:
        usual, copies = CRYSTALS[system]
        molecules = int(variables.get("molecules", usual)) // copies
        _grow_crystal(folder / "run.data", molecules, int(variables.get("seed", 1)))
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
    names = choose(" ".join(descriptors).replace(",", " ").split(), beads)
    words = ["descriptors", *names] if names else []
    keywords = dict(pair.partition("=")[::2] for pair in pairs)
    if "ice_structure" in keywords:
        keywords["ice_structure"] = str(Path(keywords["ice_structure"]).resolve(strict=True))
    Plan.from_keywords(keywords)
    for keyword, value in keywords.items():
        if not re.fullmatch(r"[\w.+/-]+", value, re.ASCII):
            raise WaterprintError(f"LAMMPS would misread {value!r}: use only letters, digits and . + / - _")
        words += [keyword, value]
    return words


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


def _grow_crystal(path: Path, molecules: int, seed: int) -> None:
    """A crystal whose protons are disordered throughout, and not in repeated blocks."""
    from .ice import cell_counts, ice_ih, write_data

    write_data(path, *ice_ih(cell_counts(molecules), seed))
