"""The melting points of the Stillinger–Weber liquids, which the second paper uses and does not list."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from ..jobs import Job
from ..plotting import new_figure
from . import runs
from .parts import Claim, Part, plus_minus
from .scales import Scale

MW_MELTING_POINT = 274.6  # K


def melting_part(scale: Scale) -> Part:
    jobs = {f"λ = {value}": runs.coexistence(scale, value) for value in scale.lambdas}
    jobs[f"λ = {runs.MW_LAMBDA}, from above"] = runs.coexistence(scale, runs.MW_LAMBDA, warm=True)
    return Part(
        "melting",
        "Melting points",
        f"Ice Ih beside its liquid at constant enthalpy, {scale.coexistence_beads} beads: "
        f"{scale.coexistence.duration:g} ps after {scale.coexistence.equilibration:g} ps. Each starts below "
        "its melting point, and mW also from above. Errors are standard errors, and rough for a short run.",
        list(jobs.values()),
        lambda folder: _claims(folder, jobs),
        lambda folder: {"Against the tetrahedrality": [_figure(folder, scale)]},
    )


def _claims(folder: Path, jobs: dict[str, Job]) -> Iterator[Claim]:
    for name, job in jobs.items():
        known = f"{MW_MELTING_POINT}, known for mW" if str(runs.MW_LAMBDA) in name else "not given"
        ours = plus_minus(*runs.average(folder, job, "Melting point"), digits=1)
        yield Claim("", f"Melting point in K, {name}", known, ours)


def _figure(folder: Path, scale: Scale) -> Figure:
    figure, [[panel]] = new_figure(width=4.2, height=3.0)
    for label, lambdas, warm in [
        ("from below", scale.lambdas, False),
        ("from above", [runs.MW_LAMBDA], True),
    ]:
        found = [
            runs.average(folder, runs.coexistence(scale, value, warm), "Melting point") for value in lambdas
        ]
        panel.errorbar(lambdas, *zip(*found, strict=True), fmt="o", markersize=3, capsize=2, label=label)
    panel.plot(runs.MW_LAMBDA, MW_MELTING_POINT, "k_", markersize=22, label=f"mW, {MW_MELTING_POINT} K")
    panel.set(xlabel="λ", ylabel="Melting point (K)", xticks=scale.lambdas)
    panel.legend(frameon=False, fontsize=8)
    return figure
