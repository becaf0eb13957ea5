"""Descriptors of the first shells of oxygens, from one search for each water."""

from ..._kernels.accumulator import Accumulator
from ..._kernels.coordination import coordination_with_gradient
from ..._kernels.shell import describe_shells
from ...arrays import Indices
from ..columns import Column
from ..contract import Setting, family
from ..environment import BOND_SETTINGS, Environment, Values

FROM_BONDS = ("n_hb", "zeta")


@family(
    Column("q_tet", "Orientational tetrahedral order", symbol="q_tet"),
    Column("s_k", "Translational tetrahedral order", symbol="S_k"),
    Column("lsi", "Local structure index", "Å²", "LSI"),
    Column("d5", "Distance to the fifth neighbour", "Å", "d_5"),
    Column("cn", "Smooth coordination number", symbol="CN"),
    Column("n_hb", "Hydrogen bonds", symbol="N_HB"),
    Column("zeta", "Gap between bonded and other neighbours", "Å", "ζ"),
    defaults={"q_tet": 0, "s_k": 1, "lsi": 2, "d5": 3, "cn": 4, "n_hb": 5},
    settings=(
        Setting("lsi_cutoff", 3.7, 1.0, 10.0, "Radius of the neighbours that lsi counts"),
        Setting("cn_radius", 3.7, 1.0, 10.0, "Radius of cn's switching function"),
        *BOND_SETTINGS,
    ),
    reach=lambda settings: max(2 * settings.cn_radius, settings.lsi_cutoff, settings.hb_length),
    needs_hydrogens=FROM_BONDS,
    differentiable=("s_k", "d5", "cn"),
)
def shell_descriptors(env: Environment) -> Values:
    grid, settings = env.around.oxygen_grid, env.settings
    hydrogens = None if set(FROM_BONDS).isdisjoint(env.wanted) else env.frame.hydrogens

    def fill(rows: Indices, values: Values, gradients: dict[str, Accumulator]) -> None:
        if "cn" in gradients:
            coordination_with_gradient(
                grid, rows, settings.cn_radius, env.summed, values.pop("cn"), gradients["cn"]
            )
        if values:
            describe_shells(grid, rows, values, gradients, settings, hydrogens)

    # cn alone is so quick that a thread needs more rows to pay for itself.
    return env.in_threads(fill, smallest=1024 if env.wanted == ("cn",) else 256)
