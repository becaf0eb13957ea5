"""The facts about a run that `info`, `watch` and the report all show."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Floats
from ..descriptors.columns import Column
from ..system.summary import cell_summary
from ..tables import by_column
from ..uncertainty import mean_with_error
from . import layout
from .plan import Plan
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
    if changes := changed_settings(run):
        lines["Changed settings"] = ", ".join(f"{key} {text}" for key, text in changes.items())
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


def changed_settings(run: Run) -> dict[str, str]:
    """Those that differ from the defaults, by keyword."""
    usual = Plan(()).fitted(run.beads).settings.keywords()
    return {key: text for key, text in run.settings.keywords().items() if text != usual.get(key)}


def meaning_in(run: Run, column: Column) -> str:
    """What a descriptor means, with any of its settings that the run has changed."""
    choice = run.choice(column.name)
    own = (
        {setting.name for setting in choice.descriptor.settings} - dict(choice.changes).keys()
        if choice
        else ()
    )
    changes = ", ".join(f"{key} {text}" for key, text in changed_settings(run).items() if key in own)
    return column.meaning + f", with {changes}" * bool(changes)


def descriptor_table(run: Run, means: Mapping[str, Floats] | None = None) -> dict[str, list[str]]:
    """By columns: each descriptor's mean over the frames, and the range of the frames' `means`."""
    rows = []
    for column in map(run.column, run.names):
        series = run.mean(column.name) if means is None else means[column.name]
        known, mean = series[~np.isnan(series)], mean_with_error(series)
        ends = [f"{reduce(known):.4g}" if len(known) else "NaN" for reduce in (np.min, np.max)]
        skipped = str(run.skipped(column.name).sum()) if means is None or column.name in run else ""
        rows.append(
            [column.summary_label, mean.numbers, *ends, skipped, mean.caveat, meaning_in(run, column)]
        )
    return by_column(("Descriptor", "Mean", "Minimum", "Maximum", "NaN skipped", "Caution", "Meaning"), rows)


def bin_edges(column: Column, values: np.ndarray, bins: int) -> Floats:
    """Even bins for a sample of a descriptor, short of its far tails. Whole numbers get one bin each."""
    if column.classes:
        return np.arange(-0.5, len(column.classes), dtype=float)
    if not len(known := values[np.isfinite(values)].astype(float)):
        return np.array([0.0, 1.0])
    low, high = np.percentile(known, [0.1, 99.9], method="nearest")
    if (known == np.round(known)).all() and high - low < bins:
        return np.arange(known.min() - 0.5 if np.ptp(known) < bins else low - 0.5, high + 2)
    margin = max(0.05 * (high - low), 1e-6 * max(abs(low), 1))
    return np.linspace(low - margin, high + margin, bins + 1)


def histogram(column: Column, values: np.ndarray, bins: int) -> tuple[Floats, Floats]:
    """The share of molecules in each bin, and the bins' edges."""
    edges, known = bin_edges(column, values, bins), values[np.isfinite(values)]
    return np.histogram(known, edges)[0] / max(len(known), 1), edges
