"""What a trained model says of each water: its class, its cluster and its smooth score."""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..arrays import Flags, Floats, Indices, unit_vectors
from ..parallel.threads import map_slices
from .columns import Column, class_numbers
from .contract import Descriptor, Setting
from .environment import Environment
from .model import Model
from .registry import UserCodeError, built_in

AVERAGED_NEIGHBOURS = 4
NEIGHBOUR_REACH = 3.7  # Å, within which those lie in the liquid
ROWS_AT_ONCE = 256  # so that their SOAP vectors stay in the cache
PARTS = ("class", "score", "count", "confidence", "cluster")


def features_of(env: Environment, model: Model) -> Floats:
    if model.spectra:
        return unit_vectors(env.spectra(model.spectra))
    return np.column_stack([env[word] for word in model.words])


def averaged(values: Floats, neighbours: Indices, rounds: int) -> Floats:
    """With each water's nearest, so many times over. A water that lacks some stands in for them."""
    neighbours = np.where(neighbours < 0, np.arange(len(values))[:, None], neighbours).T
    for _ in range(rounds):
        values = sum((values.take(column, axis=0) for column in neighbours), values) / (len(neighbours) + 1)
    return values


def classes_of(env: Environment, model: Model) -> tuple[Floats, Floats]:
    """The class of every water of the frame, and the confidence in that."""
    return env.evaluator.shared(model, lambda: _classified(env.all, model))


def _classified(env: Environment, model: Model) -> tuple[Floats, Floats]:
    around, count = env.around, len(env)
    points, found = np.empty((count, model.axes.shape[1])), np.empty((2, count))
    if spectra := model.spectra:
        order = around.oxygen_grid.order

        def project(part: slice) -> None:
            rows = order[part]
            vectors = spectra.vectors(around, rows, in_threads=False)
            points[rows] = vectors @ model.axes / np.sqrt(np.vecdot(vectors, vectors))[:, None]

        map_slices(partial(_in_pieces, project), count, 32)
    else:
        points = features_of(env, model) @ model.axes
    if model.rounds:
        first = slice(model.averaged)
        points[:, first] = averaged(
            points[:, first].copy(), env.nearest(AVERAGED_NEIGHBOURS).rows, model.rounds
        )

    def classify(part: slice) -> None:
        found[:, part] = model.classified(points[part])

    map_slices(partial(_in_pieces, classify), count)
    return found[0], found[1]


def _in_pieces(work: Callable[[slice], None], part: slice) -> None:
    for first in range(part.start, part.stop, ROWS_AT_ONCE):
        work(slice(first, min(first + ROWS_AT_ONCE, part.stop)))


def reach_of(model: Model) -> float | None:
    if not model.spectra:
        return None
    return model.spectra.soap.basis(model.spectra.fade).cutoff + model.rounds * NEIGHBOUR_REACH


def score_of(env: Environment, model: Model, of: Sequence[int]) -> Floats:
    return model.probabilities(features_of(env, model)) @ _flags(model, of)


def score_adjoints(
    env: Environment, weights: Floats, model: Model, of: Sequence[int]
) -> Mapping[Any, Floats]:
    features, flags = features_of(env, model), _flags(model, of)
    shares = model.probabilities(features)
    adjoints = (weights[:, None] * shares * (flags - (shares @ flags)[:, None])) @ model.score_weights.T
    if not model.spectra:
        return dict(zip(model.words, adjoints.T, strict=True))
    lengths = np.vecdot(env.spectra(model.spectra), features)[:, None]
    return {model.spectra: (adjoints - features * np.vecdot(adjoints, features)[:, None]) / lengths}


def classes_setting(classes: Sequence[str], default: str) -> Setting:
    """`of`, which names one class, or several joined by +."""
    return Setting("of", default, parse=lambda word: class_numbers(classes, word) and word)


@lru_cache(maxsize=16)
def model_descriptors(content: bytes, file_name: str, stem: str) -> dict[str, Descriptor]:
    """By the names in PARTS. A run stores the model in place of their source."""
    model = Model.of(content, file_name)
    classes, plain_names = (
        model.classes,
        [word.partition("=")[2].partition(":")[0] or word for word in model.words],
    )
    if not all(re.fullmatch(r"\w+=\w+(:\w+=[\w.+-]+)*|\w+", word) for word in model.words) or any(
        name not in built_in() and name not in model.words for name in plain_names
    ):
        raise UserCodeError(f"{file_name} names features that are no descriptors")

    def fitted(env: Environment) -> Environment:
        kind = "beads" if env.frame.water.beads else "molecules"
        if kind not in model.waters:
            raise UserCodeError(f"{file_name} was trained on {model.waters[0]}, and this water is {kind}")
        for name in set(plain_names) - built_in().keys() - {choice.name for choice in env.evaluator.choices}:
            raise UserCodeError(f"{file_name} needs your descriptor {name}: list it too, as FILE.py:{name}")
        return env

    def labels(env: Environment) -> Floats:
        return classes_of(fitted(env), model)[0][env.rows]

    def confidence(env: Environment) -> Floats:
        return classes_of(fitted(env), model)[1][env.rows]

    def cluster(env: Environment, of: str) -> Flags:
        return np.isin(labels(env), class_numbers(classes, of))

    def score(env: Environment, of: str) -> Floats:
        return score_of(fitted(env), model, class_numbers(classes, of))

    def adjoints(env: Environment, weights: Floats, of: str) -> Mapping[Any, Floats]:
        return score_adjoints(env, weights, model, class_numbers(classes, of))

    def declared(
        part: str, compute: Any, meaning: str, column: Mapping[str, Any], **traits: Any
    ) -> Descriptor:
        name = stem if part == "class" else f"{stem}_{part}"
        own = Column(name, f"{meaning}, by {file_name}", recipe=f"{file_name}:{part}", **column)
        return Descriptor((own,), compute, **traits).with_source(b64encode(content).decode())

    of, reach = (classes_setting(classes, classes[-1]),), reach_of(model)
    is_smooth = all(name not in built_in() or built_in()[name].has_gradient(name) for name in plain_names)
    smooth = {"parameters": of, "reach": reach, "adjoints": adjoints if is_smooth else None}
    shared = {"classes": classes, "summary": "share", "counted": (len(classes) - 1,)}
    return {
        "class": declared("class", labels, "Class", shared, reach=reach),
        "score": declared("score", score, "Smooth score", {}, **smooth),
        "count": declared("count", score, "Smooth count", {"summary": "sum"}, **smooth),
        "confidence": declared("confidence", confidence, "Confidence in the class", {}, reach=reach),
        "cluster": declared(
            "cluster",
            cluster,
            "Size of the cluster",
            {"summary": "largest"},
            parameters=of,
            reach=reach,
            is_cluster=True,
        ),
    }


def _flags(model: Model, of: Sequence[int]) -> Floats:
    return np.bincount(of, minlength=len(model.classes))[1:].astype(float)
