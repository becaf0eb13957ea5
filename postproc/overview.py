"""The report's first sections: what the run is, what it looks like, and how each descriptor behaves."""

from dataclasses import replace

import numpy as np
from matplotlib.colors import ListedColormap

from waterprint.descriptors.columns import Column
from waterprint.descriptors.families.bond_order import CUBIC, HEXAGONAL
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run
from waterprint.store.summary import descriptor_table, facts

from .comparison.page import add_distributions, add_series
from .comparison.survey import Surveyed, compare_descriptors
from .page import Page, Section
from .phases import PHASES, SPLIT
from .plotting import CLOCKS, COLOURS, add_legend, axis_label, journal_panels, line_style, new_figure
from .streaming import clock_of

MOST_VALUES = 500_000  # in a distribution, from frames spread over the run
MOST_DOTS = 20_000
SLICE = 15.0  # Å
NAMING_PHASES = ("ice", "ice_cluster", "phase", "phase_cluster")
FEWEST_FOR_CUBICITY = 0.01  # of the molecules as ice


def run_page(run: Run) -> Page:
    known = facts(run)
    about = Section(
        "The run",
        "What was simulated, and what the file holds.",
        table={"": list(known), " ": list(known.values())},
    )
    return Page(sections={"run": about})


def picture_page(run: Run, column: Column) -> Page:
    """The last frame, seen along its shortest extent. Of a thick system, a slice through the middle."""
    frame, selected = run.frame(-1), run.selected[-1]
    oxygens = frame.wrapped(frame.positions[frame.water.oxygens[run.rows_in(-1)[selected]]])
    if not len(oxygens):
        return Page()
    values, solutes = (
        run.values(-1, [column.name], selected)[column.name],
        frame.wrapped(frame.positions[frame.water.other_heavy]),
    )
    sight, up, across = np.argsort(
        np.where(frame.pbc, np.abs(frame.cell).sum(axis=0), np.ptp(oxygens, axis=0)), kind="stable"
    )
    offsets = np.abs(oxygens[:, sight] - np.median(oxygens[:, sight]))
    half = min(SLICE / 2, np.sort(offsets)[:MOST_DOTS][-1])
    shown = np.flatnonzero(offsets <= half)
    shown = shown[np.argsort(oxygens[shown, sight])]
    solutes = solutes[np.abs(solutes[:, sight] - np.median(oxygens[:, sight])) <= half]
    width, height = np.ptp(np.vstack([oxygens[shown], solutes]), axis=0)[[across, up]] + 4
    inches = min(5.5 / width, 2.8 / height)  # for one Å
    figure, [[panel]] = new_figure(width=inches * width + 2, height=inches * height + 0.7)
    size = (72 * inches * 1.9) ** 2
    panel.scatter(solutes[:, across], solutes[:, up], size, "0.6", marker="s", linewidths=0, rasterized=True)
    present = np.unique(values[np.isfinite(values)]).astype(int) if column.classes else np.empty(0, int)
    if len(present):
        colours = {
            "cmap": ListedColormap((COLOURS * 99)[: len(present)]),
            "vmin": -0.5,
            "vmax": len(present) - 0.5,
        }
    else:
        colours = (
            dict(zip(("vmin", "vmax"), np.nanpercentile(values, [2, 98]), strict=True))
            if np.isfinite(values).any()
            else {}
        )
    dots = panel.scatter(
        *oxygens[shown][:, [across, up]].T,
        size,
        np.interp(values[shown], present, range(len(present))) if len(present) else values[shown],
        edgecolors="white",
        linewidths=min(0.3, size / 50),
        plotnonfinite=True,
        rasterized=True,
        **colours,
    )
    dots.set_cmap(dots.get_cmap().with_extremes(bad="0.8"))
    bar = figure.colorbar(dots, ax=panel)
    bar.set_label(axis_label(column), size=8.5)
    bar.ax.tick_params(labelsize=8)
    if len(present):
        bar.set_ticks(range(len(present)), labels=[column.classes[own] for own in present], parse_math=False)
    panel.set(xlabel=f"${'xyz'[across]}$ (Å)", ylabel=f"${'xyz'[up]}$ (Å)", aspect="equal")
    text = f"The oxygens at step {frame.step}, in a slice {2 * half:.0f} Å thick, coloured by {column.name}."
    section = Section("", text + " Grey squares are solute atoms." * bool(len(solutes)), [figure])
    sheet = dict(zip("xyz", oxygens[shown].T.astype(np.float32), strict=True)) | {column.name: values[shown]}
    return Page(sections={"picture": section}, sheets={"picture": sheet})


def descriptor_page(run: Run, phases: set[str], classes: list[str], parallel: Parallel | None) -> Page:
    """Stored means come from every frame. All else comes from frames spread over the run.

    `classes` are descriptors whose shares are shown even if the run has not stored them.
    """
    page, frames = Page(), max(MOST_VALUES // max(run.width, 1), 20)
    with_ice = run.narrowed(descriptors=dict.fromkeys([*run.names, *classes]))
    if not with_ice.names:
        return page
    survey = compare_descriptors({"all": with_ice}, max_frames=frames, parallel=parallel)
    whole = survey.runs["all"]
    if run.names:
        series = {name: run.mean(name) for name in run.names}
        own = replace(survey, columns=list(map(run.column, run.names)))
        add_series(page, replace(own, runs={"all": replace(whole, clock=clock_of(run)[1], series=series)}))
        page.sections["series"] = replace(page.sections["series"], table=descriptor_table(run, series))
        if len(run) == 1:
            page.sections["series"] = Section(
                "Means", "Over the molecules.", table=page.sections["series"].table
            )
        if phases == set(PHASES):
            names = [name for name in run.names if name not in NAMING_PHASES] or [
                "q_tet" if run.has_positions else "ice"
            ]
            own = compare_descriptors(
                {phase: run.narrowed(where, names) for phase, where in PHASES.items()},
                max_frames=frames,
                parallel=parallel,
            )
        add_distributions(page, own)
        if phases == set(PHASES):
            means = {"Descriptor": [column.summary_label for column in own.columns]}
            means |= {phase: list(map(str, found.means.values())) for phase, found in own.runs.items()}
            section = page.sections["distributions"]
            page.sections["distributions"] = replace(section, text=f"{section.text} {SPLIT}", table=means)
    for column in survey.columns:
        if column.classes and len(run) > 1:
            _add_shares(page, column, whole)
    return page


def _add_shares(page: Page, column: Column, run: Surveyed) -> None:
    shares, is_ice = run.shares[column.name], column.recipe.partition(":")[0] == "ice"
    sheet = {run.clock_name: run.block_clock} | dict(zip(column.classes, shares.T, strict=True))
    present = np.flatnonzero((shares > 0).any(axis=0))
    figure, panels = journal_panels(1 + is_ice, len(present))
    marker, text = "." * (len(shares) < 20), "The share of the molecules in each class."
    for place, series in enumerate(shares.T[present]):
        panels[0].plot(run.block_clock, series, linewidth=1, marker=marker, **line_style(place))
    panels[0].set(xlabel=CLOCKS[run.clock_name], ylabel="Share of the molecules", ylim=(0, 1.02))
    if is_ice:
        crystal = shares[:, HEXAGONAL] + shares[:, CUBIC]
        sheet["cubicity"] = shares[:, CUBIC] / np.where(crystal >= FEWEST_FOR_CUBICITY, crystal, np.nan)
        panels[1].plot(run.block_clock, sheet["cubicity"], linewidth=1, marker=marker, color="black")
        panels[1].set(
            xlabel=CLOCKS[run.clock_name], ylabel="Cubicity", ylim=(-0.02, 1.02), xlim=panels[0].get_xlim()
        )
        text += (
            " The ice fraction is hexagonal plus cubic, and the cubicity is the cubic part of that. "
            "“Interfacial ice” is no proof of ice: it also takes in about 4% of a cold liquid, and a third "
            "of ice III."
        )
    add_legend(figure, [column.classes[number] for number in present])
    page.sheets[f"classes-{column.name}"] = sheet
    page.sections[f"classes-{column.name}"] = Section(
        f"Classes of {column.name} against time", text, [figure]
    )
