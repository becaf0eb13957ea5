"""From named runs or selections to a model, with its accuracy on held-out blocks of time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from pathlib import Path

import numpy as np

from waterprint.api.opening import pooled
from waterprint.arrays import Floats, Indices, evenly_spaced, unit_vectors
from waterprint.bounds import checked
from waterprint.descriptors.choices import Choice, Named, choose
from waterprint.descriptors.evaluation import Evaluation
from waterprint.descriptors.learned import AVERAGED_NEIGHBOURS, averaged
from waterprint.descriptors.model import MOST_ROUNDS, UNKNOWN, Model
from waterprint.descriptors.settings import Settings
from waterprint.descriptors.soap import Soap, Spectra
from waterprint.errors import WaterprintError
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run

from ..results import Result
from ..streaming import Molecules, map_molecules
from ..topology.classify import BLOCKS
from .fitting import Examples, fitted

USUAL_SOAP = Soap(r_cut=6.0, n_max=8, l_max=8, sigma=0.4)
FADE = 0.5  # Å
MOST_EXAMPLES, MOST_FRAMES = 20_000, 200  # from each run
FEWEST_EXAMPLES, MOST_CLASSES, MOST_FEATURES = 30, 30, 3000
Source = Run | str | Path


@dataclass(frozen=True, eq=False, repr=False)
class Training(Result):
    """The result of `train_model`.

    Attributes
    ----------
    model : Model
        `model.save("model.npz")` writes it.
    examples : dict of int
        The molecules that each class was trained on.
    confusion : (classes, classes + 1) array
        For each true class, the shares of its held-out molecules that were called unknown, and each class.
        NaN if the runs have too few frames.
    accuracy : float
        The mean over the classes of the share that was right.
    """

    drawn_by = "learning.page:training_page"

    model: Model
    examples: dict[str, int]
    confusion: Floats

    @property
    def accuracy(self) -> float:
        return float(self.confusion.diagonal(1).mean())


def train_model(
    runs: Mapping[str, Source | Sequence[Source]],
    descriptors: Iterable[Named] = (),
    *,
    soap: Soap = USUAL_SOAP,
    average: int = 1,
    parallel: Parallel | None = None,
) -> Training:
    """Train a model that gives each molecule a class, or "unknown", and a smooth score that can be biased.

    Each class is a Gaussian along Fisher's discriminants of the features. Each fifth of the runs is tested in
    turn, after training on the fifths that do not touch it.

    Parameters
    ----------
    runs : dict
        For each class's name, a run with positions, or a list of them. A Run's `where` picks the molecules.
    descriptors : list, optional
        The features, at the first run's settings. By default, the SOAP vector of the oxygens.
    soap : Soap
    average : int
        How many times the features are averaged with the four nearest neighbours', for the class. Each round
        makes it surer, and blurs it by about 3 Å.
    parallel : Parallel, optional

    Returns
    -------
    Training

    Examples
    --------
    >>> train_model({"liquid": "a.h5md", "ice": "b.h5md"}).model.save("model.npz")
    >>> wp.describe(frame, ["model.npz"])["model_score"]
    """
    checked("average", average, 0, MOST_ROUNDS)
    checked("the number of classes", len(runs), 2, MOST_CLASSES)
    for name in runs:
        if not (name.isascii() and name.isidentifier()) or name == UNKNOWN:
            raise WaterprintError(
                f"a class cannot be called {name!r}: use letters, digits and _, and not {UNKNOWN}"
            )
    opened = [
        (name, pooled(run))
        for name, own in runs.items()
        for run in ([own] if isinstance(own, Source) else own)
    ]
    first = opened[0][1]
    choices = choose(descriptors, any(run.beads for _, run in opened))
    words = [_word_of(choice, first.settings) for choice in choices]
    spectra = None if choices else Spectra(replace(soap, centres="O"), FADE, oxygens_only=True)
    checked("the number of features", len(choices) or soap.size(True), 1, MOST_FEATURES)
    found = [
        examples_of(name, run, spectra, choices, first.settings, average, parallel) for name, run in opened
    ]
    clusters = [reduce(add, (own for own in found if own.label == name)) for name in runs]
    for own in clusters:
        if len(own) < FEWEST_EXAMPLES:
            raise WaterprintError(
                f"{own.label} has {len(own)} molecules with features, and needs {FEWEST_EXAMPLES}"
            )
    fit = partial(fitted, spectra=spectra, words=words, rounds=average)
    counts = np.zeros((len(clusters), len(clusters) + 1))
    for block in range(BLOCKS):
        training = [own[np.abs(own.blocks - block) > 1] for own in clusters]
        if min(map(len, training)) >= FEWEST_EXAMPLES and any(
            (own.blocks == block).any() for own in clusters
        ):
            model = fit(training)
            counts += [assigned(model, own[own.blocks == block]) for own in clusters]
    with np.errstate(invalid="ignore"):
        confusion = counts / counts.sum(axis=1, keepdims=True)
    return Training(fit(clusters), {own.label: len(own) for own in clusters}, confusion)


def assigned(model: Model, examples: Examples) -> Floats:
    """How many of the molecules the model gives each class."""
    labels = model.classified(examples.points(model.axes, model.averaged))[0]
    return np.bincount(labels.astype(int), minlength=len(model.classes)).astype(float)


def examples_of(
    label: str,
    run: Run,
    spectra: Spectra | None,
    choices: Sequence[Choice],
    settings: Settings,
    rounds: int,
    parallel: Parallel | None,
) -> Examples:
    wanted = MOST_FRAMES if run.where else max(MOST_EXAMPLES // max(run.width, 1), 4 * BLOCKS)
    frames = evenly_spaced(len(run), min(wanted, MOST_FRAMES)).tolist()

    def features(molecules: Molecules) -> Floats:
        rows = molecules.rows[evenly_spaced(len(molecules.rows), MOST_EXAMPLES // len(frames))]
        return features_in(Evaluation(molecules.frame, settings, choices), rows, spectra, rounds)

    parts = list(map_molecules(features, run, frames, [], parallel, label, with_atoms=True))
    blocks = np.repeat(np.array(frames) * BLOCKS // len(run), [part.shape[1] for part in parts])
    own, smoothed = np.concatenate(parts, axis=1, dtype=np.float32)
    return Examples(label, own, smoothed, blocks, frozenset(["beads" if run.beads else "molecules"]))


def features_in(evaluation: Evaluation, rows: Indices, spectra: Spectra | None, rounds: int) -> Floats:
    """(own or averaged, molecule, feature), for those of the rows that have them all."""
    around, needed = evaluation.around, rows
    for _ in range(rounds):  # only the waters that the averages take in, which in a large frame are few
        found = around.nearest(needed, AVERAGED_NEIGHBOURS).rows
        needed = np.union1d(needed, found[found >= 0])
    if spectra:
        own = unit_vectors(spectra.vectors(around, needed))
    else:
        own = np.column_stack(list(evaluation.values(needed).values()))
    places = np.full(len(around.oxygens) + 1, -1, np.intc)
    places[needed] = np.arange(len(needed))
    smoothed = averaged(own, places[around.nearest(needed, AVERAGED_NEIGHBOURS).rows], rounds)
    both = np.array([own[places[rows]], smoothed[places[rows]]])
    return both[:, np.isfinite(both).all(axis=(0, 2))]


def _word_of(choice: Choice, settings: Settings) -> str:
    """With all its settings, so that a later run's cannot change the model. A user's goes by its name."""
    own = choice.applied_to(settings)
    names = [setting.name for setting in choice.descriptor.settings]
    is_model = not choice.descriptor.is_built_in and choice.column.recipe
    if choice.descriptor.compare or is_model or ("ice_structure" in names and own.references()):
        raise WaterprintError(
            f"{choice.name} needs more than one frame, another model or a structure: leave it out"
        )
    if not choice.descriptor.is_built_in:
        return choice.name
    changes = tuple((name, text) for name, text in own.keywords().items() if name in names)
    return f"feature_{choice.name}={replace(choice, changes=changes).column.recipe}"
