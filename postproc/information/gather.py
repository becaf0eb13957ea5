"""Fetches the SOAP vectors and the structures of sampled environments."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from waterprint.arrays import Floats
from waterprint.descriptors.evaluation import Evaluation
from waterprint.descriptors.soap import Soap
from waterprint.errors import WaterprintError
from waterprint.parallel.frames import Parallel, map_frames
from waterprint.store.run import Run
from waterprint.system.neighbours import Surroundings

from ..streaming import molecules_in
from .clusters import cut_clusters
from .sampling import Environments, Sample
from .space import Rows


def soap_of(sample: Sample, environments: Environments, soap: Soap | None = None) -> Floats:
    """The SOAP vectors of sampled environments: from the file if they were drawn for that, else computed.

    Parameters
    ----------
    sample : Sample
        From `sample_environments`.
    environments
        One of its `layers`.
    soap : Soap, optional
        By default the run's settings.

    Returns
    -------
    (environments, features) array

    Examples
    --------
    >>> vectors = soap_of(sample, sample.layers["bulk"], wp.Soap(sigma=1.0))
    """
    run, stored = sample.run, sample.run.soap
    settings = soap or run.settings.soap
    if stored is not None and sample.stored_soap and settings == stored.settings:
        return _by_frame(
            environments,
            lambda index, columns: stored.vectors[index][_places(columns, stored.columns[index])],
        )
    if not run.has_positions:
        raise WaterprintError(
            f"{run.path} holds neither these SOAP vectors nor positions to compute them from"
        )
    frames = np.unique(environments.frames).tolist()
    jobs = ((run.frame(k), run.rows_in(k)[environments.columns[environments.frames == k]]) for k in frames)
    # Progress is the study's to show.
    parallel = replace(sample.parallel or Parallel(workers=1), progress=False)
    vectors = map_frames(lambda job: settings(*job), jobs, parallel, total=len(frames))
    with closing(vectors):
        return _by_frame(environments, lambda *_: next(vectors))


def remeasured(sample: Sample, environments: Environments, soap: Soap) -> Environments:
    """The same environments, with the order parameters that rest on SOAP as a run at `soap` stores them."""
    run = sample.run
    choices = [choice for choice in map(run.choice, sample.names) if choice and choice.descriptor.uses_soap]
    if not (names := [choice.name for choice in choices]):
        return environments
    settings = run.settings.changed({"soap": soap})

    def measure(index: int, columns: Rows) -> Floats:
        found = Evaluation(run.frame(index), settings, choices).values(run.rows_in(index)[columns])
        return np.column_stack([found[name] for name in names]).astype(np.float32).astype(float)

    values = environments.values.copy()
    values[:, np.isin(sample.names, names)] = _by_frame(environments, measure)
    return replace(environments, values=values)


def values_of(sample: Sample, environments: Environments, names: list[str]) -> Floats:
    """Further descriptors of the same environments."""
    run, frames = sample.run.narrowed(), np.unique(environments.frames).tolist()
    jobs = (
        molecules_in(run, k, names, columns=environments.columns[environments.frames == k]) for k in frames
    )
    parallel = replace(sample.parallel or Parallel(workers=1), progress=False)
    found = map_frames(
        lambda own: np.column_stack([own.values[name] for name in names]), jobs, parallel, total=len(frames)
    )
    with closing(found):
        return _by_frame(environments, lambda *_: next(found))


def clusters_of(run: Run, environments: Environments) -> Floats:
    return _by_frame(
        environments,
        lambda index, columns: cut_clusters(Surroundings(run.frame(index)), run.rows_in(index)[columns]),
    )


def oxygens_of(run: Run, environments: Environments) -> Rows:
    """The id of each environment's oxygen."""
    return _by_frame(environments, lambda index, columns: run.ids[index][columns]).astype(np.intp)


def _places(wanted: Rows, among: Rows) -> Rows:
    order = np.argsort(among)
    return order[np.searchsorted(among, wanted, sorter=order)]


def _by_frame(environments: Environments, fetch: Callable[[int, Rows], Floats]) -> Floats:
    out = np.empty(0)
    for index in np.unique(environments.frames).tolist():
        inside = environments.frames == index
        part = fetch(index, environments.columns[inside])
        if not len(out):
            out = np.empty((len(environments), *part.shape[1:]))
        out[inside] = part
    return out
