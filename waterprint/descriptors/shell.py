"""Descriptors of the first shells of oxygens."""

from .._kernels.shell import describe_shells
from .._kernels.smooth import smooth_order
from ..arrays import Indices
from .request import Request, Values


def shell_descriptors(request: Request) -> Values:
    grid = request.around.oxygen_grid
    hydrogens = request.around.frame.hydrogens if {"n_hb", "zeta"} & set(request.names) else None
    return request.run(
        lambda rows, values, gradients: describe_shells(
            grid, rows, values, gradients, request.settings, hydrogens
        )
    )


def smooth_shell_descriptors(request: Request) -> Values:
    grid, count, fade = request.around.oxygen_grid, request.settings.q_neighbours, request.settings.fade

    def fill(rows: Indices, values: Values, gradients: Values) -> None:
        for name, out in values.items():
            smooth_order(grid, rows, name == "q6_smooth", count, fade, out, gradients.get(name))

    return request.run(fill)
