"""The report's first sections: what the run is, and how each descriptor behaves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from waterprint.descriptors.columns import Column
from waterprint.store.run import Run
from waterprint.store.summary import descriptor_table, facts, histogram

from .page import Section
from .plotting import COLOURS, literal, new_panels

MOST_VALUES = 500_000  # in a distribution, from frames spread over the run


def sections(run: Run) -> list[Section]:
    known = facts(run)
    about = Section("The run", "What the file holds.", table={"": list(known), " ": list(known.values())})
    if not len(run) or not run.names:
        return [about]
    timed = np.isfinite(run.times).all()
    series = {run.column(name): run.mean(name) for name in run.names}
    picked = slice(None, None, 1 + len(run) * run.width // MOST_VALUES)
    selected = run.selected[picked]
    histograms = {column: histogram(column, run[column.name][picked][selected], 60) for column in series}
    return [
        about,
        Section(
            "Time series",
            "Each line is a descriptor's mean over the molecules. In equilibrium it scatters about a level; "
            "a drift or a step means that the water is still relaxing, or changing its phase.",
            [_series_figure(run.times if timed else run.steps, "time (ps)" if timed else "step", series)],
            descriptor_table(run),
        ),
        Section(
            "Distributions",
            "The share of molecules at each value, over the whole run. A shoulder or a second peak marks a "
            "second kind of local structure, which the mean hides.",
            [_distribution_figure(histograms)],
        ),
    ]


def _series_figure(clock: np.ndarray, clock_label: str, series: Mapping[Column, np.ndarray]) -> Figure:
    figure, panels = _panels(len(series))
    for panel, (column, values) in zip(panels, series.items(), strict=True):
        panel.plot(clock, values, linewidth=0.8, marker="." if len(clock) < 20 else "")
        panel.set_xlabel(clock_label)
        panel.set_title(literal(column.summary_label), fontsize=9)
        panel.ticklabel_format(axis="y", useOffset=False)
    return figure


def _distribution_figure(histograms: Mapping[Column, tuple[np.ndarray, np.ndarray]]) -> Figure:
    figure, panels = _panels(len(histograms))
    for panel, (column, (shares, edges)) in zip(panels, histograms.items(), strict=True):
        panel.stairs(100 * shares, edges, fill=True, color=COLOURS[0])
        panel.set_title(literal(column.label), fontsize=9)
        panel.set_ylabel("%")
        panel.ticklabel_format(axis="x", useOffset=False)
        if classes := list(map(literal, column.classes)):
            panel.set_xticks(range(len(classes)), classes, rotation=45, ha="right")
        else:
            panel.xaxis.set_major_locator(MaxNLocator(3, integer=edges[1] - edges[0] == 1))
    return figure


def _panels(count: int) -> tuple[Figure, list[Any]]:
    columns = min(count, 4)
    return new_panels(count, columns, max(1.9 * columns, 3.4), row_height=1.75, margin=0.1)
