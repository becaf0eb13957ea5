"""The facts about a run that `info`, `watch` and the report all show."""

import numpy as np

from ..descriptors.table import DESCRIPTORS
from ..system.summary import atom_summary, cell_summary
from ..tables import by_column
from . import files, layout
from .run import Run

STATES = {
    "closed": "closed",
    "live": "being written",
    "interrupted": "left open by a run that was stopped; `waterprint repair` readies it for other tools",
}


def facts(run: Run) -> dict[str, str]:
    header, soap = run.header, run.settings.soap
    lines = {
        "State": STATES[run.state],
        "Frames": str(len(run)),
        "Water": atom_summary(header.water, header.elements, header.elements[header.water.other_heavy]),
    }
    if later := files.later_segments(run):
        lines["Goes on in"] = ", ".join(path.name for path in later)
    if len(run.rows) < len(header.water):
        lines["Water"] += f"; {len(run.rows)} stored"
    if run.where:
        count = sum(map(np.count_nonzero, run.selected)) / max(len(run), 1)
        lines["Selection"] = f"{run.where}; {count:.1f} molecules a frame"
    if len(run):
        lines["Frames"] += f", steps {run.steps[0]} to {run.steps[-1]}"
        if np.isfinite(run.times).all():
            lines["Frames"] += f", {run.times[0]:g} to {run.times[-1]:g} ps"
        lines["Last frame"] = cell_summary(run.cells[-1], header.pbc, len(header.water))
    lines["Positions"] = "stored" if run.has_positions else "not stored"
    lines["SOAP"] = (
        f"r_cut {soap.r_cut}, n_max {soap.n_max}, l_max {soap.l_max}, sigma {soap.sigma}; "
        f"{header.plan.soap_sample} vectors of {header.soap_size} a frame"
    )
    lines["Size"] = f"{run.path.stat().st_size / 1e6:.1f} MB, {layout.frame_bytes(header)} bytes a frame"
    return lines


def summary_label(name: str) -> str:
    """What a descriptor's one number for a frame is called."""
    descriptor = DESCRIPTORS[name]
    return {"ice fraction": "ice fraction", "largest": f"largest {name}"}.get(
        descriptor.summary, descriptor.label
    )


def descriptor_table(run: Run) -> dict[str, list[str]]:
    """By columns: each descriptor's mean over the frames, and the range of the frames' values."""
    rows = []
    for name in run.names:
        series = run.mean(name)
        series = series[~np.isnan(series)]
        numbers = [f"{reduce(series):.5g}" if len(series) else "NaN" for reduce in (np.mean, np.min, np.max)]
        rows.append([summary_label(name), *numbers, str(run.skipped(name).sum()), DESCRIPTORS[name].meaning])
    return by_column(("Descriptor", "Mean", "Lowest frame", "Highest frame", "NaN skipped", "Meaning"), rows)


def histogram(name: str, values: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """The share of molecules in each bin, and the bins' edges. The far tails are left out."""
    known = values[np.isfinite(values)].astype(float)
    if not len(known):
        return np.zeros(1), np.array([0.0, 1.0])
    low, high = np.percentile(known, [0.1, 99.9], method="nearest")
    if classes := DESCRIPTORS[name].classes:
        edges = np.arange(len(classes) + 1) - 0.5
    elif (known == np.round(known)).all() and high - low < bins:
        edges = np.arange(low - 0.5, high + 1)
    else:
        edges = np.linspace(low, max(high, low + 1e-6 * max(abs(low), 1)), bins + 1)
    return np.histogram(known, edges)[0] / len(known), edges
