"""Figures of descriptors against a distance."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from waterprint.arrays import Flags, Floats

from ..plotting import COLOURS, COLUMN_WIDTH, PAGE_WIDTH, literal, new_figure, new_panels
from .binning import Curve
from .depth import DepthProfile

FEWEST_SAMPLES = 20  # in a bin that is drawn; rarer ones would set the scale with their noise


def density_figure(profile: DepthProfile) -> Figure:
    figure, [[panel]] = new_figure(width=1.4 * COLUMN_WIDTH)
    # The vapour is drawn though it is empty.
    shown = _well_sampled(profile.molecules * profile.frames) | (profile.depth < profile.layer_edges[1])
    _draw(panel, profile.depth, profile.density, shown)
    _mark_layers(panel, profile)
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
    figure = curves_figure(
        profile.depth, "Depth (Å)", profile.descriptors, profile.molecules * profile.frames
    )
    for panel in figure.axes:
        _mark_layers(panel, profile)
    return figure


def curves_figure(centres: Floats, label: str, curves: Mapping[str, Curve], samples: Floats) -> Figure:
    """A panel for each descriptor. `samples` is the number of values in each bin."""
    columns = min(len(curves), 3 if len(curves) in (5, 6, 9) else 4)
    width = min(PAGE_WIDTH, columns * COLUMN_WIDTH)
    figure, panels = new_panels(len(curves), columns, width, 0.75 * width / columns + 0.5)
    for panel, curve in zip(panels, curves.values(), strict=True):
        _draw(panel, centres, curve, _well_sampled(samples))
        panel.set_title(literal(curve.label), fontsize=9)
        panel.set_xlabel(label)
        panel.ticklabel_format(axis="y", useOffset=False)
    return figure


def _well_sampled(samples: Floats) -> Flags:
    return samples >= min(FEWEST_SAMPLES, samples.max() / 4)


def _draw(panel: Axes, centres: Floats, curve: Curve, shown: Flags) -> None:
    value = np.where(shown, curve.value, np.nan)
    panel.fill_between(centres, value - curve.error, value + curve.error, alpha=0.3, linewidth=0)
    panel.plot(centres, value, color=COLOURS[0], linewidth=1.2)


def _mark_layers(panel: Axes, profile: DepthProfile) -> None:
    panel.set_xlim(panel.get_xlim())
    for edge in profile.layer_edges[1:]:
        panel.axvline(edge, color=COLOURS[-1], linewidth=0.6, linestyle=":", zorder=0)
