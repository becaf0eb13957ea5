"""The coordinates of each water's oxygen."""

from ..columns import Column
from ..contract import family
from ..environment import Environment, Values


@family(
    *(
        Column(axis, f"The oxygen's {axis}, wrapped into the cell", "Å", axis, is_place=True)
        for axis in "xyz"
    ),
    reach=0.0,
)
def coordinates(env: Environment) -> Values:
    return dict(zip("xyz", env.positions.T, strict=True))
