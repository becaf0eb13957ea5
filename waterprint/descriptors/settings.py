"""Every length, width and count that the descriptors depend on."""

from dataclasses import dataclass, field

from ..bounds import bounded, check_bounds
from ..errors import WaterprintError
from .soap import Soap


@dataclass(frozen=True)
class Settings:
    """Lengths are in Å and angles in degrees. `describe` takes each field as a keyword."""

    lsi_cutoff: float = bounded(3.7, 1.0, 10.0, "Radius of the neighbours that lsi counts")
    cn_radius: float = bounded(3.7, 1.0, 10.0, "Radius of cn's switching function")
    hb_length: float = bounded(3.5, 1.0, 10.0, "Longest O–O distance of a hydrogen bond")
    hb_angle: float = bounded(30.0, 1.0, 180.0, "Widest H–O–O angle of a hydrogen bond")
    q_neighbours: int = bounded(4, 1, 100, "Nearest neighbours in q4 and the forms of q6")
    ice_cutoff: float = bounded(3.5, 1.0, 10.0, "Radius of a bond in ice and ice_cluster")
    fade: float = bounded(0.5, 0.05, 2.0, "Width over which neighbours fade out of the smooth forms")
    surface_width: float = bounded(2.4, 1.5, 10.0, "Width of the Gaussians behind the surface")
    bulk_density: float | None = bounded(None, 0.01, 0.2, "Molecules per Å³ in the liquid; else estimated")
    vapour_depth: float = bounded(-3.0, -100.0, 100.0, "Depth at which layer 1 begins")
    layer1_depth: float = bounded(3.0, -100.0, 100.0, "Depth at which layer 1 ends")
    layer2_depth: float = bounded(6.5, -100.0, 100.0, "Depth at which layer 2 ends")
    layer3_depth: float = bounded(9.5, -100.0, 100.0, "Depth at which layer 3 ends and the bulk begins")
    soap: Soap = field(default_factory=Soap)
    ice_structure: str | None = field(
        default=None, metadata={"meaning": "File of the structure that d_ice is measured from"}
    )

    def __post_init__(self) -> None:
        check_bounds(self)
        if list(self.layer_edges) != sorted(self.layer_edges):
            raise WaterprintError(
                f"the depths that bound the layers must increase, unlike {self.layer_edges}"
            )
        if not isinstance(self.soap, Soap):
            raise WaterprintError("soap must be a waterprint.Soap")
        if self.ice_structure is not None:
            object.__setattr__(self, "ice_structure", str(self.ice_structure))

    @property
    def layer_edges(self) -> tuple[float, float, float, float]:
        return self.vapour_depth, self.layer1_depth, self.layer2_depth, self.layer3_depth
