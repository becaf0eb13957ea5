"""Fetches the SOAP vectors and the structures of sampled environments."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from waterprint.arrays import Floats
from waterprint.descriptors.compute import compute
from waterprint.descriptors.soap import Soap
from waterprint.descriptors.surroundings import Surroundings
from waterprint.errors import WaterprintError
from waterprint.store.run import Run

from .clusters import cut_clusters
from .sampling import Environments, Sample
from .space import Rows

FROM_SOAP = ("d_ice", "d_ice_smooth")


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


def remeasured(sample: Sample, environments: Environments, soap: Soap) -> Environments:
    """The same environments, with the order parameters that rest on SOAP as a run at `soap` stores them."""
    run, names = sample.run, [name for name in sample.names if name in FROM_SOAP]
    if not names:
        return environments
    settings = replace(run.settings, soap=soap)

    def measure(index: int, columns: Rows) -> Floats:
        found = compute(Surroundings(run.frame(index)), run.rows[columns], names, settings)
        return np.column_stack([found[name] for name in names]).astype(np.float32).astype(float)

    values = environments.values.copy()
    values[:, np.isin(sample.names, names)] = _by_frame(environments, measure)
    return replace(environments, values=values)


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
