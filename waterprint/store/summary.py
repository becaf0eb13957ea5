"""The facts about a run that `info`, `watch` and the report all show."""

import numpy as np

from ..descriptors.columns import Column
from ..system.summary import cell_summary
from ..tables import by_column
from . import layout
from .run import Run

STATES = {
    "closed": "closed",
    "live": "being written",
    "interrupted": "left open by a run that was stopped; `waterprint repair` readies it for other tools",
}


def facts(run: Run) -> dict[str, str]:
    header, soap = run.header, run.settings.soap
    lines = {
        name.capitalize(): f"{value:g} K" if name == "temperature" else value
        for name, value in header.plan.about.items()
    }
    lines |= {"State": STATES[run.state], "Frames": str(len(run)), "First frame": header.found}
    if losses := [file.loss for file in run.files if file.loss]:
        lines["Damage"] = "; ".join(losses)
    if header.fixed_atoms and run.width < len(header.fixed_atoms.water):
        lines["Stored"] = f"{run.width} of the waters"
    elif len(run) and all(file.header.atoms is None for file in run.files):
        counts = run.series(layout.MOLECULES)[:]
        lines["Stored"] = f"{counts.min()} to {counts.max()} waters a frame, as molecules come and go"
    if run.where:
        count = sum(map(np.count_nonzero, run.selected)) / max(len(run), 1)
        lines["Selection"] = f"{run.where}; {count:.1f} molecules a frame"
    if len(run):
        lines["Frames"] += f", steps {run.steps[0]} to {run.steps[-1]}"
        if np.isfinite(run.times).all():
            lines["Frames"] += f", {run.times[0]:g} to {run.times[-1]:g} ps"
        lines["Last frame"] = cell_summary(run.cells[-1], header.pbc, len(run.atoms(-1).water))
    lines["Positions"] = "stored" if run.has_positions else "not stored"
    lines["SOAP"] = (
        f"r_cut {soap.r_cut}, n_max {soap.n_max}, l_max {soap.l_max}, sigma {soap.sigma}; "
        f"{header.sample_size} vectors of {header.soap_size} a frame"
    )
    size = sum(file.path.stat().st_size for file in run.files)
    lines["Size"] = f"{size / 1e6:.1f} MB, {layout.frame_bytes(header)} bytes a frame"
    return lines


def descriptor_table(run: Run) -> dict[str, list[str]]:
    """By columns: each descriptor's mean over the frames, and the range of the frames' values."""
    rows = []
    for column in map(run.column, run.names):
        series = run.mean(column.name)
        series = series[~np.isnan(series)]
        numbers = [f"{reduce(series):.5g}" if len(series) else "NaN" for reduce in (np.mean, np.min, np.max)]
        rows.append([column.summary_label, *numbers, str(run.skipped(column.name).sum()), column.meaning])
    return by_column(("Descriptor", "Mean", "Minimum", "Maximum", "NaN skipped", "Meaning"), rows)


def histogram(column: Column, values: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """The share of molecules in each bin, and the bins' edges. The far tails are left out."""
    known = values[np.isfinite(values)].astype(float)
    if not len(known):
        return np.zeros(1), np.array([0.0, 1.0])
    low, high = np.percentile(known, [0.1, 99.9], method="nearest")
    if column.classes:
        edges = np.arange(len(column.classes) + 1) - 0.5
    elif (known == np.round(known)).all() and high - low < bins:
        edges = np.arange(low - 0.5, high + 1)
    else:
        edges = np.linspace(low, max(high, low + 1e-6 * max(abs(low), 1)), bins + 1)
    return np.histogram(known, edges)[0] / len(known), edges
