from ..arrays import Floats

def integrate_gaussians(
    x: Floats, y: Floats, weights: Floats, sigma: float, x_edges: Floats, y_edges: Floats
) -> Floats: ...
