"""Each water's phase, from the model that ships with the package."""

from functools import cache
from importlib.resources import files

import numpy as np

from ...arrays import Flags
from ..columns import Column, class_numbers
from ..contract import descriptor, family
from ..environment import ICE_CUTOFF, Environment, Values
from ..learned import classes_of, classes_setting, reach_of
from ..model import UNKNOWN, Model

PHASES = (UNKNOWN, "liquid", "Ih", "Ic", "II", "III", "V", "VI", "VII", "sI", "sII")
CRYSTALS = classes_setting(PHASES, "+".join(PHASES[2:]))


@cache
def shipped(name: str) -> Model:
    return Model.of((files(__package__) / f"{name}.npz").read_bytes(), f"{name}.npz")


@family(
    Column(
        "phase",
        "Phase, of which the fraction counts the crystals",
        classes=PHASES,
        summary="share",
        counted=class_numbers(PHASES, CRYSTALS.default),
    ),
    Column("phase_confidence", "Confidence in the phase"),
    reach=lambda _: reach_of(shipped("phase")),
)
def phases(env: Environment) -> Values:
    labels, confidence = classes_of(env, shipped("phase"))
    return {"phase": labels[env.rows], "phase_confidence": confidence[env.rows]}


@descriptor(summary="largest", settings=(ICE_CUTOFF,), reach=phases.reach, is_cluster=True)
def phase_cluster(env: Environment, of: str = CRYSTALS) -> Flags:  # type: ignore[assignment]
    """Size of the molecule's crystal."""
    return np.isin(env["phase"], class_numbers(PHASES, of))
