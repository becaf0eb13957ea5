"""Descriptors of the first shells of oxygens."""

from .._kernels.shell import describe_shells
from .request import Request, Values


def shell_descriptors(request: Request) -> Values:
    grid = request.around.oxygen_grid
    hydrogens = request.around.frame.hydrogens if {"n_hb", "zeta"} & set(request.names) else None
    return request.run(
        lambda rows, values, gradients: describe_shells(
            grid, rows, values, gradients, request.settings, hydrogens
        )
    )
