"""The papers' simulations, as jobs."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from pandas import read_csv

from ..jobs import Job
from .scales import Scale, Times

MODELS = {"TIP3P": "tip3p", "SPC/E": "spce", "TIP4P/Ew": "tip4p-ew", "OPC": "opc", "TIP4P/2005": "tip4p-2005"}
# A core's seconds for one molecule and one ps, in the bulk at a cut-off of 8.5 Å.
PACE = {"TIP3P": 0.008, "SPC/E": 0.008, "TIP4P/Ew": 0.013, "OPC": 0.013, "TIP4P/2005": 0.013, "mW": 0.00045}
SLAB_SLOWER = 1.1  # for its mesh of dispersion
MW_LAMBDA = 23.15
# Coexistence starts about 10 K off, so that a run which fails to move cannot pass for a result. From 20 K
# too cold, so much freezes that the two interfaces can meet.
COLD_START, WARM_START, KELVIN_PER_LAMBDA = 263, 285, 27


def slab(scale: Scale, model: str) -> Job:
    settings = {"system": "slab", "cutoff": scale.cutoff, "vacuum": scale.vacuum}
    job = _simulation(f"{MODELS[model]}-slab", model, scale.slab_molecules, scale.slab, settings, stored=())
    return replace(job, seconds=job.seconds * SLAB_SLOWER * (scale.cutoff / 8.5) ** 3)


def bulk(scale: Scale, model: str, molecules: int) -> Job:
    return _simulation(f"{MODELS[model]}-{molecules}", model, molecules, scale.bulk, {})


def coexistence(scale: Scale, lambda_: float, warm: bool = False) -> Job:
    start = (WARM_START if warm else COLD_START) + round(KELVIN_PER_LAMBDA * (lambda_ - MW_LAMBDA))
    settings = {"system": "coexistence", "lambda": lambda_, "temperature": start}
    name = f"coexistence-{lambda_}-from-{start}"
    return _simulation(name, "mW", scale.coexistence_beads, scale.coexistence, settings, stored=["ice"])


def liquid(scale: Scale, lambda_: float) -> Job:
    """A Stillinger–Weber liquid at its melting point."""
    melting = coexistence(scale, lambda_)
    return replace(
        _simulation(f"sw-{lambda_}", "mW", scale.liquid_beads, scale.liquid, {"lambda": lambda_}),
        needs=[melting],
        late_words=lambda folder: ["--temperature", f"{average(folder, melting, 'Melting point')[0]:.1f}"],
    )


def average(folder: Path, run: Job, name: str) -> tuple[float, float]:
    """A mean that the simulation reported, and its error, which is rough if the run is short."""
    row = read_csv(folder / run.output / "run.csv", index_col="name").loc[name]
    return row["mean"], row.get("rough_error", row["error"])


def frames_in(times: Times) -> int:
    return round(times.duration / times.interval) + 1


def _simulation(
    name: str,
    model: str,
    molecules: int,
    times: Times,
    settings: dict[str, object],
    stored: Sequence[str] = ("q_tet",),
) -> Job:
    options = {"model": MODELS.get(model, "mw"), "molecules": molecules, **settings, **asdict(times)}
    options["checkpoint"] = 10 * times.interval
    words = ["simulate", "--resume", *(word for key in options for word in (f"--{key}", options[key]))]
    words += ["--descriptors", *stored] * bool(stored) + ["--set", "soap_sample=none"]
    bytes_each = (12 if model == "mW" else 36) + 4 * (len(stored) or 8)
    return Job(
        f"runs/{name}",
        words,
        seconds=2 + PACE[model] * molecules * (times.equilibration + times.duration),
        megabytes=1 + 1e-6 * bytes_each * molecules * frames_in(times),
        most_cores=molecules // 200,
    )
