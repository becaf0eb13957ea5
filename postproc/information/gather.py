"""Fetches the SOAP vectors and the structures of sampled environments."""

from collections.abc import Callable

import numpy as np

from waterprint.arrays import Floats
from waterprint.descriptors.soap import Soap
from waterprint.descriptors.surroundings import Surroundings
from waterprint.errors import WaterprintError
from waterprint.store.run import Run

from .clusters import cut_clusters
from .sampling import Environments, Sample
from .space import Rows


def soap_of(sample: Sample, environments: Environments, soap: Soap | None = None) -> Floats:
    """A row for each environment: from the file if the sample was drawn for that, else from the positions."""
    run, stored = sample.run, sample.run.soap
    settings = soap or run.settings.soap
    if stored is not None and sample.stored_soap and settings == stored.settings:
        return _by_frame(
            environments,
            lambda index, columns: stored.vectors[index][stored.columns[index].searchsorted(columns)],
        )
    if not run.has_positions:
        raise WaterprintError(
            f"{run.path} holds neither these SOAP vectors nor positions to compute them from"
        )
    return _by_frame(environments, lambda index, columns: settings(run.frame(index), run.rows[columns]))


def clusters_of(run: Run, environments: Environments) -> Floats:
    return _by_frame(
        environments, lambda index, columns: cut_clusters(Surroundings(run.frame(index)), run.rows[columns])
    )


def _by_frame(environments: Environments, fetch: Callable[[int, Rows], Floats]) -> Floats:
    out = np.empty(0)
    for index in np.unique(environments.frames).tolist():
        inside = environments.frames == index
        part = fetch(index, environments.columns[inside])
        if not len(out):
            out = np.empty((len(environments), *part.shape[1:]))
        out[inside] = part
    return out
