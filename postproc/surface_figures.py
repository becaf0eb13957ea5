"""Figures of a depth profile."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from waterprint.descriptors.table import DESCRIPTORS

from .plotting import COLOURS, COLUMN_WIDTH, PAGE_WIDTH, new_figure
from .surface_profile import Curve, DepthProfile

FEWEST_SAMPLES = 20  # in a bin that is drawn; rarer ones would set the scale with their noise


def density_figure(profile: DepthProfile) -> Figure:
    figure, axes = new_figure(width=1.4 * COLUMN_WIDTH)
    panel = axes[0, 0]
    # The vapour is drawn though it is empty.
    _draw(panel, profile, profile.density, _well_sampled(profile) | (profile.depth < profile.layer_edges[1]))
    panel.axhline(profile.bulk_density, color=COLOURS[-1], linewidth=0.8, zorder=0)
    panel.set(xlabel="Depth (Å)", ylabel="Density (g/cm³)", ylim=(0, None))
    low, high = panel.get_xlim()
    starts = profile.layer_edges
    for name, start, end in zip(["L1", "L2", "L3", "Bulk"], starts, [*starts[1:], np.inf], strict=True):
        if start < high and end > low:
            middle = (max(start, low) + min(end, high)) / 2
            panel.text(middle, 1.01, name, ha="center", size=8, transform=panel.get_xaxis_transform())
    return figure


def descriptor_figure(profile: DepthProfile) -> Figure:
    count = len(profile.descriptors)
    columns = min(count, 3 if count in (5, 6, 9) else 4)
    figure, axes = new_figure(ceil(count / columns), columns, min(PAGE_WIDTH, columns * COLUMN_WIDTH))
    for panel, (name, curve) in zip(axes.flat, profile.descriptors.items(), strict=False):
        _draw(panel, profile, curve, _well_sampled(profile))
        label = "ice fraction" if name == "ice" else DESCRIPTORS[name].label
        panel.set(xlabel="Depth (Å)", ylabel=label)
    for panel in axes.flat[count:]:
        panel.remove()
    return figure


def _well_sampled(profile: DepthProfile) -> np.ndarray:
    return profile.molecules >= min(FEWEST_SAMPLES / profile.frames, profile.molecules.max() / 4)


def _draw(panel: Axes, profile: DepthProfile, curve: Curve, shown: np.ndarray) -> None:
    value = np.where(shown, curve.value, np.nan)
    panel.fill_between(profile.depth, value - curve.error, value + curve.error, alpha=0.3, linewidth=0)
    panel.plot(profile.depth, value, color=COLOURS[0], linewidth=1.2)
    panel.set_xlim(panel.get_xlim())
    for edge in profile.layer_edges[1:]:
        panel.axvline(edge, color=COLOURS[-1], linewidth=0.6, linestyle=":", zorder=0)
