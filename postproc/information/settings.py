"""What a study can be asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from waterprint.bounds import bounded, check_bounds
from waterprint.descriptors.families.surface import LAYERS
from waterprint.errors import WaterprintError, unknown

from .estimates import FEWEST_FOR_ERROR
from .space import MOST_TABULATED

BULK = len(LAYERS) - 1
ANALYSES = (
    "pairs",
    "to_soap",
    "subsets",
    "from_soap",
    "four_nearest",
    "weights",
    "topology",
    "extremes",
    "scan",
)


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """Which environments are studied.

    Parameters
    ----------
    n
        Environments in each layer; as many again are held out. By default 5000, or all that the run gives.
    layers
        Layers to study, from 1 at the surface to 4, the bulk. By default, all that have enough molecules.
    descriptors
        Order parameters, such as q6 or mine.py:d7. By default the stored ones; others are computed.
    gap
        Least time in ps between two uses of one molecule. By default, the run's own correlation time.
    seed
        Seed of the draw.
    stored_soap
        Use only molecules whose SOAP vector is in the file, as a run with no positions must.
    """

    n: int | None = bounded(None, FEWEST_FOR_ERROR, MOST_TABULATED)
    layers: Sequence[int] | None = None
    descriptors: Annotated[Sequence[str] | None, Parameter(alias="-d")] = None
    gap: float | None = bounded(None, 0.0, 1e9)
    seed: int = bounded(0, 0, 2**32)
    stored_soap: bool = False

    def __post_init__(self) -> None:
        check_bounds(self)
        if self.layers is not None and not set() < set(self.layers) <= set(range(1, BULK + 1)):
            raise WaterprintError(f"layers are from 1, the surface, to {BULK}, the bulk; not {self.layers}")


@dataclass(frozen=True, kw_only=True)
class Analyses:
    """What is computed.

    Parameters
    ----------
    only
        Any of pairs, to_soap, subsets, from_soap, four_nearest, weights, topology, extremes and scan.
        By default, all that the run allows.
    components
        SOAP components to select for each order parameter.
    """

    only: Sequence[str] | None = None
    components: int = bounded(20, 1, 200)

    def __post_init__(self) -> None:
        check_bounds(self)
        if isinstance(self.only, str):
            object.__setattr__(self, "only", [self.only])
        for name in self.only or ():
            if name not in ANALYSES:
                raise unknown("analysis name", name, ANALYSES)
