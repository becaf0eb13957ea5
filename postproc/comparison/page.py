"""Draws and tabulates a survey."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from waterprint.descriptors.columns import Column
from waterprint.tables import by_column

from ..curves import middles, with_errors
from ..page import Page, Section, Table, stacked
from ..plotting import (
    CLOCKS,
    add_legend,
    axis_label,
    draw_curve,
    journal_panels,
    line_style,
    literal,
    mark_if_empty,
    mean_label,
)
from .survey import Pair, Survey, Surveyed


def survey_page(survey: Survey) -> Page:
    page = Page("comparison", "Runs compared", ", ".join(survey.runs), notes=list(survey.notes))
    if not survey.columns:
        page.notes.append("The runs share no stored descriptor: name some with -d.")
        return page
    rows = [
        (name, column.name, run.means[column.name])
        for name, run in survey.runs.items()
        for column in survey.columns
    ]
    page.sheets["means"] = by_column(
        ("run", "descriptor", "mean", "error", "correlation_frames", "caution"),
        [(*names, mean.mean, mean.error, mean.correlation_time, mean.caveat) for *names, mean in rows],
    )
    if survey.against is not None:
        page.sheets["means"]["against"] = np.repeat(survey.against, len(survey.columns))
    shown = {"Descriptor": [column.summary_label for column in survey.columns]}
    shown |= {f"{name} ": [str(mean) for mean in run.means.values()] for name, run in survey.runs.items()}
    text = (
        "Each mean over molecules and frames, with its standard error. An open symbol has no error, because "
        "its run is short compared with its correlation time."
    )
    page.sections["means"] = Section("Means", " ".join([text, *survey.notes]), [_mean_figure(survey)], shown)
    add_series(page, survey)
    add_distributions(page, survey)
    for pair in next(iter(survey.runs.values())).joint:
        _add_joint(page, survey, pair)
    return page


def add_series(page: Page, survey: Survey) -> None:
    clocks = {run.clock_name for run in survey.runs.values()}
    figure, panels = journal_panels(len(survey.columns), len(survey.runs))
    for panel, column in zip(panels, survey.columns, strict=True):
        for place, run in enumerate(survey.runs.values()):
            clock = run.clock if len(clocks) == 1 else np.arange(len(run.clock))
            marker = "." if len(clock) < 20 else ""
            panel.plot(clock, run.series[column.name], linewidth=0.7, marker=marker, **line_style(place))
        panel.set(xlabel=CLOCKS[run.clock_name] if len(clocks) == 1 else "Frame", ylabel=mean_label(column))
        mark_if_empty(panel)
    add_legend(figure, list(survey.runs))
    page.sheets["series"] = stacked(
        {name: {run.clock_name: run.clock} | run.series for name, run in survey.runs.items()}
    )
    text = (
        "Each line is a descriptor's mean over the molecules. In equilibrium it scatters about a level; "
        "a drift or a step means that the water is still relaxing, or changing its phase."
    )
    page.sections["series"] = Section("Time series", text, [figure])


def add_distributions(page: Page, survey: Survey) -> None:
    figure, panels = journal_panels(len(survey.columns), len(survey.runs))
    for panel, column in zip(panels, survey.columns, strict=True):
        edges = survey.edges[column.name]
        is_discrete = bool(edges[1] - edges[0] == 1)
        for place, run in enumerate(survey.runs.values()):
            draw_curve(
                panel,
                middles(edges),
                run.distributions[column.name],
                place,
                marker="o" * is_discrete,
                markersize=3,
            )
        panel.set(
            xlabel=axis_label(column),
            ylabel="Probability" + " density" * (not is_discrete),
            ylim=(0, None),
        )
        panel.xaxis.set_major_locator(MaxNLocator(5 if is_discrete else 3, integer=is_discrete))
        if column.classes:
            shares = sum(run.distributions[column.name].value for run in survey.runs.values())
            present = np.flatnonzero(np.greater(shares, 0))
            labels = [literal(column.classes[number]) for number in present]
            panel.set_xticks(present, labels, rotation=45, ha="right")
            panel.set_xlim(present.min(initial=len(column.classes) - 1) - 0.5, present.max(initial=0) + 0.6)
    add_legend(figure, list(survey.runs))
    page.sheets["distributions"] = stacked(
        {name: _distribution_sheet(survey, run) for name, run in survey.runs.items()}
    )
    text = (
        "How the molecules are spread over each descriptor's values, with a band of one standard error. A "
        "shoulder or a second peak marks a second kind of local structure, which the mean hides."
    )
    page.sections["distributions"] = Section("Distributions", text, [figure])


def _distribution_sheet(survey: Survey, run: Surveyed) -> Table:
    sheets = {
        name: {"value": middles(survey.edges[name])} | with_errors({"density": curve})
        for name, curve in run.distributions.items()
    }
    return stacked(sheets, "descriptor", always=True)


def _mean_figure(survey: Survey) -> Figure:
    figure, panels = journal_panels(len(survey.columns))
    places = np.arange(len(survey.runs)) if survey.against is None else survey.against
    order = np.argsort(places, kind="stable")
    for panel, column in zip(panels, survey.columns, strict=True):
        means, errors = np.array(
            [(own.mean, own.error) for own in (run.means[column.name] for run in survey.runs.values())]
        ).T
        style = line_style(0) | {"linestyle": "" if survey.against is None else "-", "linewidth": 0.8}
        panel.plot(places[order], means[order], marker="o", markersize=4, markerfacecolor="white", **style)
        known = np.isfinite(errors)
        panel.errorbar(
            places[known], means[known], errors[known], fmt="o", markersize=3, capsize=2, color=style["color"]
        )
        panel.set(xlabel=literal(survey.against_label), ylabel=mean_label(column), xmargin=0.15)
        if survey.against is None:
            panel.set_xticks(
                places, map(literal, survey.runs), rotation=40, ha="right", rotation_mode="anchor"
            )
        mark_if_empty(panel)
    return figure


def _add_joint(page: Page, survey: Survey, pair: Pair) -> None:
    columns: dict[str, Column] = {column.name: column for column in survey.columns}
    first, second = (survey.edges[name] for name in pair)
    densities = {name: run.joint[pair] for name, run in survey.runs.items()}
    top = max(np.nanmax(own, initial=1e-300) for own in densities.values())
    figure, panels = journal_panels(len(densities), most_columns=3, sharex=True, sharey=True)
    for panel, (name, density) in zip(panels, densities.items(), strict=True):
        mesh = panel.pcolormesh(first, second, density.T, cmap="magma_r", vmin=0, vmax=top, rasterized=True)
        panel.set(
            xlabel=axis_label(columns[pair[0]]),
            ylabel=axis_label(columns[pair[1]]),
        )
        panel.set_title(literal(name), size=9)
    figure.colorbar(mesh, ax=panels).set_label("Probability density", size=8.5)
    stem, grid = f"joint-{pair[0]}-{pair[1]}", np.meshgrid(middles(first), middles(second), indexing="ij")
    bins = {name: values.ravel() for name, values in zip(pair, grid, strict=True)}
    page.sheets[stem] = stacked({name: bins | {"density": own.ravel()} for name, own in densities.items()})
    text = (
        "Two separate peaks mean two kinds of local structure, and a narrow ridge that one descriptor "
        "predicts the other."
    )
    page.sections[stem] = Section(f"{pair[0]} and {pair[1]} together", text, [figure])
