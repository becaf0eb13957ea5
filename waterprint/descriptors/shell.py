"""Descriptors of the first shells of oxygens."""

from .._kernels.coordination import coordination_with_slopes
from .._kernels.shell import describe_shells
from ..arrays import Indices
from .request import Request, Values


def shell_descriptors(request: Request) -> Values:
    grid, settings = request.around.oxygen_grid, request.settings
    hydrogens = request.around.frame.hydrogens if {"n_hb", "zeta"} & set(request.names) else None

    def fill(rows: Indices, values: Values, gradients: Values) -> None:
        if "cn" in gradients:
            coordination_with_slopes(
                grid, rows, settings.cn_radius, request.summed, values.pop("cn"), gradients["cn"]
            )
        if values:
            describe_shells(grid, rows, values, gradients, settings, hydrogens)

    # cn alone is so quick that a thread needs more rows to pay for itself.
    return request.run(fill, smallest=1024 if request.names == ["cn"] else 256)
