"""Draws and tabulates a profile."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from waterprint.arrays import Flags, Floats

from ..curves import Curve, with_errors
from ..page import Page, Section, over_frames
from ..plotting import (
    CLOCKS,
    COLOURS,
    add_legend,
    axis_label,
    draw_curve,
    journal_panels,
    literal,
    mean_label,
)
from .analysis import Profile, class_key
from .depth import DepthProfile

FEWEST_SAMPLES = 20  # in a bin that is drawn; rarer ones would set the scale with their noise
DENSITY = "Density (g/cm³)"


def profile_page(profile: Profile) -> Page:
    along = profile.along.name
    summary = over_frames(profile.frames)
    page = Page("profile", f"{profile.name} along {along}", summary, notes=profile.notes)
    curves = ({next(iter(profile.maps)): profile.density} if profile.density else {}) | profile.descriptors
    page.sheets["profile"] = {along: profile.centres, "molecules": profile.molecules} | with_errors(curves)
    text = (
        "The mass of water in each bin, over that bin's volume."
        if profile.density
        else "Molecules in each bin."
    )
    page.sections["density"] = Section(
        f"Density along {along}", " ".join([text, *profile.notes]), [_density_figure(profile)]
    )
    if any(column.can_be_averaged for column in profile.columns):
        text = "Each descriptor's mean over the molecules in each bin."
        page.sections["descriptors"] = Section(
            f"Descriptors along {along}", text, [_descriptor_figure(profile)]
        )
    for column in profile.columns:
        if column.classes:
            shares = {label: profile.descriptors[class_key(column, label)] for label in column.classes}
            text = "The share of each bin's molecules that is in each class."
            page.sections[f"classes-{column.name}"] = Section(
                f"Classes of {column.name} along {along}", text, [_class_figure(profile, shares)]
            )
    if len(profile.clock) > 1:
        page.sheets["maps"] = {
            profile.clock_name: np.repeat(profile.clock, len(profile.centres)),
            along: np.tile(profile.centres, len(profile.clock)),
        } | {name: values.ravel().astype(np.float32) for name, values in profile.maps.items()}
        text = "The same profiles against time. A front shows as a sloping edge, and its slope is its speed."
        page.sections["maps"] = Section("Against time", text, [_map_figure(profile)])
    return page


def depth_page(profile: DepthProfile) -> Page:
    page = profile_page(profile)
    page.name, page.summary = (
        "surface",
        (
            f"{profile.frames} of the {profile.frames + profile.frames_without} frames examined have a "
            "surface. "
            f"The liquid below it has a density of {profile.bulk_density:.3f} g/cm³."
        ),
    )
    text = (
        "Depth is measured from each frame's own, rippled surface, so each peak is a layer of molecules. "
        "Dotted lines bound the layers, and the band is one standard error."
    )
    page.sections["density"] = replace(
        page.sections["density"],
        title="Density below the surface",
        text=" ".join([text, page.summary, *profile.notes]),
    )
    for stem in {"density", "descriptors"} & page.sections.keys():
        for panel in page.figures[stem].axes:
            panel.set_xlim(panel.get_xlim())
            for edge in profile.layer_edges[1:]:
                panel.axvline(edge, color=COLOURS[-1], linewidth=0.6, linestyle=":", zorder=0)
    _name_layers(page.figures["density"].axes[0], profile)
    return page


def _name_layers(panel: Any, profile: DepthProfile) -> None:
    panel.axhline(profile.bulk_density, color=COLOURS[-1], linewidth=0.8, zorder=0)
    (low, high), starts = panel.get_xlim(), profile.layer_edges
    for name, start, end in zip(["L1", "L2", "L3", "Bulk"], starts, [*starts[1:], np.inf], strict=True):
        if start < high and end > low:
            middle = (max(start, low) + min(end, high)) / 2
            panel.text(middle, 1.01, name, ha="center", size=8, transform=panel.get_xaxis_transform())


def _density_figure(profile: Profile) -> Figure:
    figure, (panel,) = journal_panels(1)
    curve = profile.density or Curve(profile.molecules, np.full(len(profile.molecules), np.nan))
    # A bin with few molecules is drawn if that is because it is nearly empty, and not because it is small.
    typical = np.nanmax(curve.value[_well_sampled(profile)], initial=0)
    shown = _well_sampled(profile) | (curve.value < typical / 2) & _is_large(profile, curve, typical)
    draw_curve(panel, profile.centres, _only(curve, shown))
    ylabel = DENSITY if profile.density else "Molecules in a frame"
    panel.set(xlabel=axis_label(profile.along), ylabel=ylabel, ylim=(0, 1.1 * typical or None))
    return figure


def _is_large(profile: Profile, curve: Curve, typical: float) -> Flags:
    """Whether a bin would be well sampled at the typical density. An empty one is taken to be."""
    return profile.molecules * profile.frames * typical >= FEWEST_SAMPLES * curve.value


def _descriptor_figure(profile: Profile) -> Figure:
    columns = [column for column in profile.columns if column.can_be_averaged]
    figure, panels = journal_panels(len(columns))
    for panel, column in zip(panels, columns, strict=True):
        draw_curve(panel, profile.centres, _only(profile.descriptors[column.name], _well_sampled(profile)))
        panel.set(xlabel=axis_label(profile.along), ylabel=mean_label(column))
    return figure


def _class_figure(profile: Profile, shares: dict[str, Curve]) -> Figure:
    shares = {label: curve for label, curve in shares.items() if (curve.value > 0).any()}
    figure, (panel,) = journal_panels(1, len(shares))
    for place, curve in enumerate(shares.values()):
        draw_curve(panel, profile.centres, _only(curve, _well_sampled(profile)), place)
    panel.set(xlabel=axis_label(profile.along), ylabel="Share of the molecules", ylim=(-0.02, 1.02))
    add_legend(figure, list(shares))
    return figure


def _map_figure(profile: Profile) -> Figure:
    first = next(iter(profile.maps))
    labels = {first: DENSITY if profile.density else "Molecules"}
    labels |= {column.name: mean_label(column) for column in profile.columns if column.can_be_averaged}
    for column in profile.columns:
        keys = {class_key(column, label): literal(f"“{label}” share") for label in column.classes}
        labels |= {key: label for key, label in keys.items() if (profile.descriptors[key].value > 0.1).any()}
    figure, panels = journal_panels(len(labels), most_columns=3)
    for panel, (name, label) in zip(panels, labels.items(), strict=True):
        values = profile.maps[name].T
        low, high = np.nanpercentile(values, [1, 99]) if np.isfinite(values).any() else (0, 1)
        mesh = panel.pcolormesh(
            profile.clock, profile.centres, values, vmin=low, vmax=high, rasterized=True, shading="nearest"
        )
        figure.colorbar(mesh, ax=panel, pad=0.02).ax.tick_params(labelsize=7)
        panel.set(xlabel=CLOCKS[profile.clock_name], ylabel=axis_label(profile.along))
        panel.set_title(label, size=9)
    return figure


def _well_sampled(profile: Profile) -> Flags:
    samples: Floats = profile.molecules * profile.frames
    return samples >= min(FEWEST_SAMPLES, samples.max() / 4)


def _only(curve: Curve, shown: Flags) -> Curve:
    return Curve(np.where(shown, curve.value, np.nan), curve.error)
