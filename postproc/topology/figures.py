"""Draws diagrams, images and comparisons."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from waterprint.arrays import Floats
from waterprint.homology.diagrams import Diagrams

from ..plotting import COLOURS, PAGE_WIDTH, literal, new_figure, new_panels
from .series import FEATURES
from .settings import TopologySettings

if TYPE_CHECKING:
    from .compare import Comparison

RUN_COLOURS = [*COLOURS, "#882255", "#999933"]  # two more, from Paul Tol's muted set
MARKERS = "os^D"  # change once the colours have run out
FAINTEST_SHOWN = 2e-3  # of the brightest pixel; the view is cropped to what is brighter
TITLE_SIZE = 9
MOST_ANNOTATED = 8  # rows of a matrix


def draw_diagrams(diagrams: Diagrams, threshold: float) -> Figure:
    figure, [[panel]] = new_figure(width=4.2, height=3.8)
    top = 1.05 * threshold
    for degree, bars in enumerate(diagrams):
        label = f"{FEATURES[degree]} ({diagrams.infinite[degree]} infinite)"
        panel.scatter(*np.minimum(bars, top).T, s=5, linewidths=0, label=label, rasterized=True, zorder=3)
    panel.plot([0, top], [0, top], color="0.6", linewidth=0.6)
    panel.axhline(top, color="0.6", linewidth=0.6, linestyle=":")
    panel.annotate("∞", (top, top), xytext=(3, -2), textcoords="offset points")
    panel.set(xlabel="birth (Å)", ylabel="death (Å)", aspect="equal")
    panel.legend(loc="lower right", frameon=False, fontsize=8, markerscale=2)
    return figure


def draw_means(means: Mapping[int, Floats], settings: TopologySettings) -> Figure:
    """One panel for each degree."""
    figure, [panels] = new_figure(1, len(means), width=PAGE_WIDTH * len(means) / 3, height=2.4)
    for panel, (degree, mean) in zip(panels, means.items(), strict=True):
        panel.set_title(_degree_title(degree), fontsize=TITLE_SIZE)
        if degree:
            _colour_bar(figure, _show_image(panel, mean, settings, mean), panel)
        else:
            _show_curves(panel, [mean], settings, mean)
            panel.set_ylabel("mean L1NPI")
    return figure


def draw_scores(comparison: "Comparison") -> Figure:
    scores = comparison.scores
    figure, [[panel]] = new_figure(width=5.5, height=0.9 + 0.26 * len(scores))
    colours = [COLOURS[0 if "L1NPI" in label else 5 if "raw" in label else 7] for label in scores]
    accuracies, errors = np.array([(score.accuracy, score.error) for score in scores.values()]).T
    panel.barh(list(scores), accuracies, xerr=errors, color=colours, error_kw={"linewidth": 1, "capsize": 2})
    panel.axvline(next(iter(scores.values())).chance, color=COLOURS[1], linestyle="--", label="chance")
    panel.set(xlim=(0, 1), xlabel="accuracy on held-out blocks of time, with its 95% interval")
    panel.invert_yaxis()
    figure.legend(loc="outside upper right", frameon=False, fontsize=8)
    return figure


def draw_projections(comparison: "Comparison") -> Figure:
    """L1NPIs above raw images, with a column for each degree."""
    figure, panels = new_figure(2, len(comparison.degrees), height=4.9 + 0.04 * len(comparison.names))
    for column, (degree, result) in zip(panels.T, comparison.degrees.items(), strict=True):
        for panel, kind, separation in zip(
            column, ("L1NPI", "raw image"), (result.l1npi, result.raw), strict=True
        ):
            dots = [
                panel.scatter(*points.T, s=7, alpha=0.7, linewidths=0, rasterized=True, **_style(run))
                for run, points in enumerate(separation.projections)
            ]
            first, second = separation.explained
            panel.set_title(f"{kind}, degree {degree}", fontsize=TITLE_SIZE)
            panel.set(xlabel=f"PC 1 ({first:.0%})", ylabel=f"PC 2 ({second:.0%})")
            panel.locator_params(nbins=3)
    _legend(figure, dots, comparison.names)
    return figure


def draw_confusions(comparison: "Comparison") -> Figure:
    titled = {f"{label}: {score.accuracy:.0%}": score.confusion for label, score in comparison.scores.items()}
    figure = _matrices(titled, comparison.names, len(comparison.degrees), "{:.2f}", largest=1)
    figure.supxlabel("assigned to", fontsize=9)
    figure.supylabel("frames of", fontsize=9)
    return figure


def draw_distances(comparison: "Comparison") -> Figure:
    titled = {_degree_title(degree): result.distances for degree, result in comparison.degrees.items()}
    return _matrices(titled, comparison.names, len(titled), "{:.2g}", largest=None)


def draw_images(comparison: "Comparison", degree: int) -> Figure:
    """Each run's mean L1NPI, its difference from the first run's, and its hyperplane."""
    result, settings, names = comparison.degrees[degree], comparison.series[0].settings, comparison.names
    columns = {
        "mean L1NPI": result.means,
        f"minus {literal(names[0])}": result.differences,
        "hyperplane": result.l1npi.hyperplanes,
    }
    reach = result.means.max(axis=0)
    if degree == 0:
        figure, [panels] = new_figure(1, 3, height=2.6 + 0.04 * len(names))
        for panel, (title, curves) in zip(panels, columns.items(), strict=True):
            lines = _show_curves(panel, curves, settings, reach)
            panel.set_title(title, fontsize=TITLE_SIZE)
        _legend(figure, lines, names)
        return figure
    figure, panels = new_figure(len(names), 3, height=0.9 + 1.6 * len(names), sharex=True, sharey=True)
    for column, (title, images) in zip(panels.T, columns.items(), strict=True):
        for panel, image in zip(column, images, strict=True):
            shown = _show_image(
                panel, image, settings, reach, np.abs(images).max(), images is not result.means
            )
            panel.label_outer()
        column[0].set_title(title, fontsize=TITLE_SIZE)
        _colour_bar(figure, shown, column, location="bottom", aspect=18, fraction=0.1 / len(names))
    panels[0, 1].images[0].set_visible(False)  # the first run minus itself
    panels[0, 1].set_axis_off()
    for panel, name in zip(panels[:, 0], names, strict=True):
        panel.set_ylabel(f"{literal(name)}\npersistence (Å)")
    return figure


def _degree_title(degree: int) -> str:
    return f"degree {degree}: {FEATURES[degree]}"


def _style(run: int) -> dict[str, Any]:
    turn, place = divmod(run, len(RUN_COLOURS))
    return {"color": RUN_COLOURS[place], "marker": MARKERS[turn % len(MARKERS)]}


def _legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    labels = [literal(name) for name in names]
    figure.legend(
        handles, labels, loc="outside upper center", ncols=4, frameon=False, fontsize=8, markerscale=2
    )


def _view(profile: Floats, edges: Floats) -> tuple[float, float]:
    bright = np.flatnonzero(profile >= FAINTEST_SHOWN * profile.max())
    return edges[max(bright[0] - 1, 0)], edges[min(bright[-1] + 2, len(profile))]


def _show_curves(panel: Any, curves: Any, settings: TopologySettings, reach: Floats) -> list[Any]:
    centres = settings.pixel_centres(0)["death"]
    panel.set(xlabel="death (Å)", xlim=_view(reach, settings.birth_edges))
    return [panel.plot(centres, curve, markersize=2, **_style(run))[0] for run, curve in enumerate(curves)]


def _show_image(
    panel: Any,
    image: Floats,
    settings: TopologySettings,
    reach: Floats,
    largest: float = 0,
    signed: bool = False,
) -> Any:
    largest = largest or np.abs(image).max() or 1
    shown = panel.imshow(
        image.T,
        origin="lower",
        extent=(*settings.birth, *settings.persistence),
        aspect="auto",
        cmap="RdBu_r" if signed else "magma_r",
        vmin=-largest if signed else 0,
        vmax=largest,
    )
    panel.set(xlabel="birth (Å)", xlim=_view(reach.max(axis=1), settings.birth_edges))
    panel.set(ylabel="persistence (Å)", ylim=_view(reach.max(axis=0), settings.persistence_edges))
    return shown


def _colour_bar(figure: Figure, shown: Any, panels: Any, **placement: Any) -> None:
    bar = figure.colorbar(shown, ax=panels, **placement)
    bar.ax.tick_params(labelsize=7)
    bar.ax.locator_params(nbins=4)


def _matrices(
    titled: Mapping[str, Floats], names: Sequence[str], columns: int, form: str, largest: float | None
) -> Figure:
    labels = [literal(name) for name in names]
    side = max(1.9, 0.3 * min(len(names), MOST_ANNOTATED), 0.13 * len(names))
    margin = 0.4 + 0.06 * max(map(len, labels))
    figure, panels = new_panels(len(titled), columns, side * columns + margin, side + 0.35, 0.7 * margin)
    for place, (panel, (title, matrix)) in enumerate(zip(panels, titled.items(), strict=True)):
        top = largest or matrix.max() or 1
        shown = panel.imshow(matrix, cmap="Blues", vmin=0, vmax=top)
        panel.set_title(title, fontsize=TITLE_SIZE)
        panel.set_xticks(range(len(names)), labels, rotation=40, ha="right", rotation_mode="anchor")
        panel.set_yticks(range(len(names)), labels)
        panel.tick_params(
            labelleft=place % columns == 0, labelbottom=place // columns == (len(titled) - 1) // columns
        )
        if len(names) > MOST_ANNOTATED:
            _colour_bar(figure, shown, panel, shrink=0.7)
            continue
        for (row, column), value in np.ndenumerate(matrix):
            colour = "white" if value > 0.6 * top else "black"
            panel.text(column, row, form.format(value), ha="center", va="center", color=colour, fontsize=7)
    return figure
