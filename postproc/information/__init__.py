"""The Information Imbalance: on any arrays, and as a study of a run's order parameters and SOAP."""

from typing import TYPE_CHECKING

from waterprint.on_demand import exports

if TYPE_CHECKING:
    from .estimates import estimate_imbalance as estimate_imbalance
    from .gather import soap_of as soap_of
    from .measure import imbalance as imbalance
    from .measure import imbalance_floor as imbalance_floor
    from .output import save_study as save_study
    from .sampling import sample_environments as sample_environments
    from .selection import select_features as select_features
    from .settings import Analyses as Analyses
    from .settings import Sampling as Sampling
    from .study import study_imbalance as study_imbalance
    from .transformer import ImbalanceSelector as ImbalanceSelector

__getattr__, __dir__ = exports(
    __name__,
    {
        "estimates": ["estimate_imbalance"],
        "gather": ["soap_of"],
        "measure": ["imbalance", "imbalance_floor"],
        "output": ["save_study"],
        "sampling": ["sample_environments"],
        "selection": ["select_features"],
        "settings": ["Analyses", "Sampling"],
        "study": ["study_imbalance"],
        "transformer": ["ImbalanceSelector"],
    },
)
