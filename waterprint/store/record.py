"""Turns a frame into the record that a file stores."""

import numpy as np

from ..arrays import Indices
from ..descriptors.compute import compute
from ..descriptors.surroundings import Surroundings
from ..descriptors.table import DESCRIPTORS
from ..parallel.ranks import Ranks
from ..system.frame import Frame
from . import layout
from .header import Header
from .writer import Record


def measure(frame: Frame, header: Header, ranks: Ranks | None = None, with_soap: bool = True) -> Record:
    """Compute what the header asks for, with each rank taking a share. The frame needs a step.

    Positions are first rounded to the precision that they are stored in, so that recomputing from the file
    gives the very same values, even for a neighbour that lies on a cut-off. Only rank 0 gets the SOAP sample.
    """
    ranks, frame = ranks or Ranks(), frame.rounded()
    record = {
        layout.STEP: np.array(frame.step, np.int64),
        layout.TIME: np.array(frame.time, float),
        layout.CELL: frame.cell,
    }
    if header.plan.positions:
        record[layout.POSITIONS] = frame.positions

    around, names = Surroundings(frame), header.names
    # Each rank's share is compact in space, so that its searches stay in the cache.
    order = around.spatial_order(header.rows) if ranks.size > 1 else np.arange(len(header.rows))
    own = compute(around, header.rows[order[ranks.share(len(order))]], names, header.plan.settings)
    shares = ranks.gather({name: column.astype(np.float32) for name, column in own.items()})
    for name in names:
        column = record[layout.values_path(name)] = np.empty(len(order), np.float32)
        column[order] = np.concatenate([share[name] for share in shares])
        summary, skipped = DESCRIPTORS[name].summarise(column)
        record[layout.summary_path(name)] = np.array(summary)
        record[layout.skipped_path(name)] = np.array(skipped)

    if with_soap and header.plan.soap_sample:
        columns = record[layout.SOAP_COLUMNS] = _sample(header, int(record[layout.STEP]))
        vectors = header.plan.settings.soap.vectors(around, header.rows[columns[ranks.share(len(columns))]])
        if parts := ranks.gather(vectors.astype(np.float32), everywhere=False):
            record[layout.SOAP] = np.concatenate(parts)
    return record


def _sample(header: Header, step: int) -> Indices:
    """Drawn from the seed and the step alone, so ranks, workers and restarts agree."""
    random = np.random.default_rng([header.plan.seed, step % 2**64])
    return np.sort(random.choice(len(header.rows), header.plan.soap_sample, replace=False)).astype(np.intc)
