"""The continuous forms of q_tet, q6 and q6_avg."""

import numpy as np

from .._kernels.smooth import Stage, smooth_order
from ..arrays import Floats, Indices
from .request import Request, Values


def smooth_orders(request: Request) -> Values:
    grid, settings = request.around.oxygen_grid, request.settings
    stages = {"q_tet_smooth": (Stage.TETRAHEDRAL, 4), "q6_smooth": (Stage.SIXFOLD, settings.q_neighbours)}

    def fill(rows: Indices, values: Values, gradients: Values) -> None:
        for name, out in values.items():
            stage, count = stages[name]
            smooth_order(stage, grid, rows, count, settings.fade, out, gradients.get(name))

    return request.run(fill)


def smooth_averaged_order(request: Request) -> Values:
    grid, settings, (name,) = request.around.oxygen_grid, request.settings, request.names

    def run(stage: Stage, job: Request, moments: Floats, pulls: Floats | None = None) -> Values:
        return job.run(
            lambda rows, values, gradients: smooth_order(
                stage,
                grid,
                rows,
                settings.q_neighbours,
                settings.fade,
                values[name],
                gradients.get(name),
                moments,
                gradients.get("moments", pulls),
            )
        )

    moments = np.zeros((len(grid), 13))
    run(Stage.MOMENTS, request._replace(rows=grid.order, gradients={}), moments)
    if not request.gradients:
        return run(Stage.AVERAGED, request, moments)
    pulls = np.zeros_like(moments)
    values = run(Stage.AVERAGED, request._replace(gradients=request.gradients | {"moments": pulls}), moments)
    run(Stage.PULLED, request._replace(rows=grid.order[pulls[grid.order].any(axis=1)]), moments, pulls)
    return values
