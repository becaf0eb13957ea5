"""Rebuilds the models that ship: python -m waterprint.postproc.learning.shipped FOLDER GENICE.

It prints what they make of the runs that they have not seen. `make models` runs it.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

import waterprint as wp
from waterprint.descriptors import families
from waterprint.descriptors.evaluation import Evaluation
from waterprint.descriptors.families.bond_order import CUBIC, HEXAGONAL
from waterprint.descriptors.families.phase import PHASES
from waterprint.descriptors.model import UNKNOWN
from waterprint.descriptors.soap import Spectra
from waterprint.parallel.threads import thread_count
from waterprint.tables import print_table

from ..jobs import remaining, run_jobs
from .corpus import HELD_OUT, STACKED, TRAINING, Sample, make_lattice, samples
from .fitting import Examples, fitted
from .training import FADE, USUAL_SOAP, assigned, examples_of, features_in

ROUNDS = 3  # with fewer, sI and sII mix, and other ices pass for V
LARGEST_SHAKE = 0.15  # Å
SPECTRA = Spectra(USUAL_SOAP, FADE, oxygens_only=True)


def clusters_of(chosen: list[Sample], folder: Path) -> dict[str, Examples]:
    """By phase, and by the kind of layer in ice of mixed stacking."""
    found = defaultdict(list)
    for sample in chosen:
        with wp.open(folder / sample.job.output / "run.h5md") as run:
            own = examples_of(sample.phase, run, SPECTRA, (), run.settings, ROUNDS, wp.Parallel(workers=1))
        if sample.phase != STACKED:
            found[sample.phase].append(own if sample.phase in PHASES else replace(own, label=UNKNOWN))
            continue
        layers = np.resize(wp.describe(next(wp.read(folder / sample.lattice)), ["ice"])["ice"], len(own))
        for label, kind in ("Ih", HEXAGONAL), ("Ic", CUBIC):
            found[f"{label} in {STACKED}"].append(replace(own[layers == kind], label=label))
    order = sorted(found, key=lambda name: PHASES.index(name) if name in PHASES else len(PHASES))
    return {name: reduce(add, found[name]) for name in order}


def shaken(phase: str, folder: Path) -> Examples:
    """The lattice itself, strained and shaken, as it is before any force field has relaxed it."""
    sample = next(own for own in samples(TRAINING) if own.phase == phase)
    frame, random, parts = next(wp.read(folder / sample.lattice)), np.random.default_rng(0), []
    for size in np.linspace(0, LARGEST_SHAKE, 16):
        scale, oxygens = random.uniform(0.985, 1.015), frame.positions[frame.water.oxygens]
        beads = wp.Frame(
            scale * oxygens + random.normal(0, size, oxygens.shape), scale * frame.cell, ["mW"] * len(oxygens)
        )
        evaluation = Evaluation(beads, wp.Settings())
        parts.append(features_in(evaluation, evaluation.around.checked_rows(), SPECTRA, ROUNDS))
    own, smoothed = np.concatenate(parts, axis=1, dtype=np.float32)
    return Examples(phase, own, smoothed, np.zeros(len(own)), frozenset(["beads"]))


def main(folder: Path, genice: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    everything = samples(TRAINING) + samples(HELD_OUT)
    for sample in everything:
        make_lattice(sample, folder, genice)
    run_jobs(remaining([sample.job for sample in everything], folder), folder, thread_count())
    clusters, ideal = clusters_of(samples(TRAINING), folder), [shaken(phase, folder) for phase in PHASES[2:]]
    model = fitted(list(clusters.values()), SPECTRA, (), ROUNDS, ("Ih", "Ic"), ideal)
    Path(families.__file__).with_name("phase.npz").write_bytes(model.to_bytes())
    counts = {name: assigned(model, own) for name, own in clusters_of(samples(HELD_OUT), folder).items()}
    shares = np.array([100 * own / own.sum() for own in counts.values()]).round(2)
    sizes = [int(own.sum()) for own in counts.values()]
    table: dict[str, Any] = {"Started as": list(counts), "Molecules": sizes}
    print_table(table | dict(zip(PHASES, shares.T, strict=True)))


if __name__ == "__main__":
    main(*(Path(word).absolute() for word in sys.argv[1:]))
