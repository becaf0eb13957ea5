"""How large and how long the simulations are, at each scale."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Times:
    """In ps."""

    equilibration: float
    duration: float
    interval: float


@dataclass(frozen=True, kw_only=True)
class Scale:
    name: str
    slab: Times
    slab_molecules: int = 729
    cutoff: float  # Å, in the slab
    vacuum: float  # Å
    environments: int = 5000  # in each layer
    components: int = 20
    bulk: Times
    sizes: tuple[int, ...]  # of TIP3P in the size test; the four models have the first
    coexistence: Times
    coexistence_beads: int
    liquid: Times
    liquid_beads: int = 512
    lambdas: tuple[float, ...] = (21.55, 22.35, 23.15, 23.95, 24.75)


QUICK = Scale(
    name="quick",
    slab=Times(10, 35, 0.25),
    cutoff=8.5,
    vacuum=45,
    bulk=Times(12, 50, 0.2),
    sizes=(512, 563, 614),
    coexistence=Times(120, 380, 1),
    coexistence_beads=864,
    liquid=Times(10, 125, 0.5),
)
LARGE = replace(QUICK, name="large", bulk=Times(10, 20, 0.2), sizes=(4287, 4187, 4087))
PAPERS = replace(
    LARGE,
    name="papers",
    slab=Times(10_000, 20_000, 4),
    cutoff=15,
    vacuum=139.5,
    # The second paper's text gives no lengths.
    bulk=Times(200, 2000, 2),
    coexistence=Times(1000, 10_000, 5),
    coexistence_beads=4000,
    liquid=Times(200, 2000, 2),
)
SCALES = {scale.name: scale for scale in (QUICK, LARGE, PAPERS)}
