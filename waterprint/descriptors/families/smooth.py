"""The continuous forms of q_tet, q6 and q6_avg, and the crystallinity that rests on them."""

from dataclasses import replace

import numpy as np

from ..._kernels.accumulator import Accumulator
from ..._kernels.smooth import Stage, smooth_order
from ...arrays import Floats, Indices
from ...system.neighbours import shell_radius
from ..columns import Column
from ..contract import descriptor, family
from ..environment import FADE, Environment, GradientSum, Values
from .bond_order import Q_NEIGHBOURS


@family(
    Column("q_tet_smooth", "Continuous q_tet", symbol="smooth q_tet"),
    Column("q6_smooth", "Continuous q6", symbol="smooth q_6"),
    settings=(Q_NEIGHBOURS, FADE),
    reach=lambda settings: shell_radius(settings.q_neighbours) + settings.fade,
    differentiable=("q_tet_smooth", "q6_smooth"),
)
def smooth_orders(env: Environment) -> Values:
    grid, settings = env.around.oxygen_grid, env.settings
    stages = {"q_tet_smooth": (Stage.TETRAHEDRAL, 4), "q6_smooth": (Stage.SIXFOLD, settings.q_neighbours)}

    def fill(rows: Indices, values: Values, gradients: dict[str, Accumulator]) -> None:
        for name, out in values.items():
            stage, count = stages[name]
            smooth_order(stage, grid, rows, count, settings.fade, out, gradients.get(name))

    return env.in_threads(fill)


@family(
    Column("q6_avg_smooth", "Continuous q6_avg", symbol="smooth ⟨q_6⟩"),
    settings=(Q_NEIGHBOURS, FADE),
    reach=lambda settings: 2 * (shell_radius(settings.q_neighbours) + settings.fade),
    differentiable=("q6_avg_smooth",),
)
def smooth_averaged_order(env: Environment) -> Values:
    grid, (name,) = env.around.oxygen_grid, env.wanted
    count, fade = env.settings.q_neighbours, env.settings.fade

    def run(stage: Stage, job: Environment, moments: Floats) -> Values:
        return job.in_threads(
            lambda rows, values, sums: smooth_order(
                stage, grid, rows, count, fade, values[name], sums.get(name), moments, sums.get("moments")
            )
        )

    moments = np.zeros((len(grid), 13))
    run(Stage.MOMENTS, replace(env, rows=grid.order, gradients={}), moments)
    if not env.gradients:
        return run(Stage.AVERAGED, env, moments)
    total = env.gradients[name]
    adjoints = GradientSum(np.zeros_like(moments), np.zeros((3, 3)), total.weights)
    values = run(Stage.AVERAGED, replace(env, gradients={name: total, "moments": adjoints}), moments)
    rows = grid.order[adjoints.atoms[grid.order].any(axis=1)]
    run(
        Stage.BACKWARD,
        replace(env, rows=rows, gradients={name: replace(total, weights=None)}),
        adjoints.atoms,
    )
    return values


# The run's own settings must not move the scale.
ORDER, SHAPE = (f"own={name}:q_neighbours=4:fade=0.5" for name in ("q6_avg_smooth", "q_tet_smooth"))
LIQUID, ICE = 0.16, 0.46  # their product in each, near the melting point


@descriptor(reach=2 * shell_radius(4))
def crystallinity(env: Environment) -> Floats:
    """Continuous order of ice I: about 0 in the liquid, 1 in ice."""
    return (env[ORDER] * env[SHAPE] - LIQUID) / (ICE - LIQUID)


@crystallinity.pull_back
def _(env: Environment, weights: Floats) -> Values:
    return {ORDER: weights * env[SHAPE] / (ICE - LIQUID), SHAPE: weights * env[ORDER] / (ICE - LIQUID)}
