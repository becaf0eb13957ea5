from ..arrays import Floats, Indices

class Accumulator:
    def __init__(
        self, total: Floats, weights: Floats | None = None, places: Indices | None = None
    ) -> None: ...
    def finish(self, points: Indices | None = None) -> Floats: ...
