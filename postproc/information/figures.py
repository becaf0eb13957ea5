"""Draws a study's tables."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from pandas import DataFrame

from waterprint.arrays import Floats
from waterprint.descriptors.choices import choose
from waterprint.descriptors.registry import built_in
from waterprint.descriptors.soap import Soap

from ..plotting import COLOURS, COLUMN_WIDTH, PAGE_WIDTH, literal, new_figure, new_panels, symbol_of

SETTINGS = {"sigma": "σ (Å)", "r_cut": r"$r_\mathrm{cut}$ (Å)", "n_max": r"$n_\max$", "l_max": r"$l_\max$"}
TEXT = 8.5  # points
MARKERS = "os^D"
KEY: dict[str, Any] = {"training": "-", "held-out": "--", "floor": ":"}


def symbol(name: str) -> str:
    """Of a built-in order parameter. Any other name, such as a layer's, stands as it is."""
    is_known = name in built_in() and (column := choose(name)[0].column).is_order_parameter
    return symbol_of(column) if is_known else literal(name)


def pairs_figure(table: DataFrame) -> Figure:
    side = min(1.6 + 0.3 * table["source"].nunique(), 3.5)
    figure, panels = _panels(table, "layer", height=side, single_width=side + 0.9)
    for axes, rows in panels:
        names = list(rows["source"].unique())
        grid = rows.pivot(index="source", columns="target", values="imbalance").loc[names, names].to_numpy()
        floors = rows.groupby("target")["floor"].first()
        image = axes.imshow(grid, vmin=0, vmax=1, cmap="Blues_r")
        for (row, column), value in np.ndenumerate(grid):
            text, colour = f"{value:.2f}", "white" if value < 0.45 else "black"
            if row == column:
                text, colour = f"({floors[names[row]]:.2f})", "0.45"
            axes.text(column, row, text, color=colour, ha="center", va="center", size=min(52 / len(names), 8))
        axes.set_xticks(range(len(names)), map(symbol, names), rotation=45)
        axes.set_yticks(range(len(names)), map(symbol, names))
        axes.set(xlabel="to B", ylabel="from A")
        axes.spines[:].set_visible(True)
    bar = figure.colorbar(image, ax=figure.axes, shrink=0.7 / np.ceil(len(panels) / 2), aspect=25)
    bar.set_label("Δ(A → B), with B's floor in brackets", size=TEXT)
    bar.ax.tick_params(labelsize=8)
    return figure


def to_soap_figure(table: DataFrame, subsets: DataFrame | None = None) -> Figure:
    figure, panels = _panels(table, "layer", sharey=True)
    for axes, rows in panels:
        _curve(axes, rows, COLOURS[0])
        added = ["+" * (place > 0) + symbol(name) for place, name in enumerate(rows["added"])]
        axes.set_xticks(rows["count"], added, rotation=45)
        if subsets is not None:
            best = subsets[subsets["best"] & (subsets["layer"] == rows["layer"].iloc[0])]
            axes.plot(best["count"], best["imbalance"], "x", color=COLOURS[1], markersize=5, zorder=3)
    extra = [Line2D([], [], marker="x", linestyle="", color=COLOURS[1], label="best subset")]
    _finish(figure, "Δ(order parameters → SOAP)", "", extra if subsets is not None else [])
    return figure


def components_figure(table: DataFrame, panel: str, line: str, target: str = "order parameter") -> Figure:
    """Δ against the number of SOAP components. Two columns of the table name the panels and the lines."""
    figure, panels = _panels(table, panel, sharey=True, single_width=4.4)
    colours = _colours(table[line])
    for axes, rows in panels:
        for name, curve in rows.groupby(line, sort=False):
            _curve(axes, curve, *colours[name])
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    _finish(figure, f"Δ(SOAP → {symbol(target)})", "SOAP components", _swatches(colours))
    return figure


def scan_figure(to_soap: DataFrame, from_soap: DataFrame, base: Soap) -> Figure:
    """The held-out value of each row, against the one setting in which it differs from `base`."""
    layers, colours = to_soap["layer"].unique(), _colours(from_soap["target"])
    figure, grid = new_figure(
        len(layers), len(SETTINGS), height=1.9 * len(layers) + 1, sharey=True, sharex="col"
    )
    for layer, row in zip(layers, grid, strict=True):
        for key, axes in zip(SETTINGS, row, strict=True):
            others = {"layer": layer} | {other: getattr(base, other) for other in SETTINGS if other != key}
            for name, points in _matching(from_soap, others).groupby("target", sort=False):
                _scan_line(axes, points, key, color=colours[name][0], marker=colours[name][1], linewidth=1)
            _scan_line(axes, _matching(to_soap, others), key, color="0.3", marker="*", linestyle="--")
            axes.set_xticks(to_soap[key].unique())
            axes.margins(x=0.15)
        row[0].set_ylabel(f"Δ, {layer}, N = {to_soap['n'].iloc[0]}", size=TEXT)
    for key, axes in zip(SETTINGS, grid[-1], strict=True):
        axes.set_xlabel(SETTINGS[key], size=TEXT)
    grid[0, 0].set_ylim(bottom=0)
    reverse = Line2D([], [], color="0.3", marker="*", linestyle="--", label="order parameters → SOAP")
    floor = Line2D([], [], color="0.3", linestyle=KEY["floor"], linewidth=1, label="floor")
    _legend(figure, [*_swatches(colours, "SOAP → "), reverse, floor])
    return figure


def structures_figure(rows: DataFrame, structures: Floats) -> Figure:
    """Pairs of clusters, side by side, with lines to the four nearest oxygens."""
    height = -(-len(rows) // 2)
    figure, grid = new_figure(height, 4, height=1.9 * height)
    for axes in grid.flat:
        axes.set(aspect="equal", xlim=(-5.3, 5.3), ylim=(-5.3, 5.3), xticks=[], yticks=[])
        axes.set_axis_off()
    for place, (row, clusters) in enumerate(zip(rows.itertuples(), structures, strict=True)):
        ends = zip(
            grid.reshape(-1, 2)[place], clusters, (row.first_value, row.second_value), ("", "′"), strict=True
        )
        for axes, cluster, value, prime in ends:
            axes.set_title(f"({chr(ord('a') + place)}{prime})  {symbol(row.far_in)} = {value:.4g}", size=TEXT)
            _draw_cluster(axes, cluster)
    return figure


def _draw_cluster(axes: Any, cluster: Floats) -> None:
    oxygens, hydrogens = cluster[:, 0, :2], cluster[:, 1:, :2]
    spokes = [[oxygens[0], oxygen] for oxygen in oxygens[1:5]]
    axes.add_collection(LineCollection(spokes, colors="0.5", linewidths=0.7, linestyles="--", zorder=0))
    for part, colour, alpha in (
        (slice(5, None), COLOURS[1], 0.3),
        (slice(1, 5), COLOURS[1], 1),
        (slice(1), COLOURS[0], 1),
    ):
        bonds = np.stack(np.broadcast_arrays(oxygens[part, None], hydrogens[part]), axis=2).reshape(-1, 2, 2)
        axes.add_collection(LineCollection(list(bonds), colors="0.35", linewidths=1.2, alpha=alpha, zorder=1))
        axes.scatter(*oxygens[part].T, 50, colour, alpha=alpha, linewidths=0, zorder=1)
        axes.scatter(*bonds[:, 1].T, 11, "white", edgecolors="0.35", linewidths=0.8, alpha=alpha, zorder=1)


def _panels(
    table: DataFrame, by: str, height: float = 2.5, single_width: float = COLUMN_WIDTH, **shared: Any
) -> tuple[Figure, list[tuple[Any, DataFrame]]]:
    groups = list(table.groupby(by, sort=False))
    columns = min(len(groups), 2 if len(groups) <= 4 else 4)
    width, height = PAGE_WIDTH if columns > 1 else single_width, height if columns < 4 else 1.9
    figure, panels = new_panels(len(groups), columns, width, height, margin=0.5, **shared)
    for axes, (name, group) in zip(panels, groups, strict=True):
        axes.set_title(f"{symbol(name)}, N = {group['n'].iloc[0]}", size=TEXT)
    return figure, [(axes, group) for axes, (_, group) in zip(panels, groups, strict=True)]


def _curve(axes: Any, rows: DataFrame, colour: str, marker: str = "o") -> None:
    count = rows["count"]
    axes.errorbar(count, rows["imbalance"], rows["error"], color=colour, marker=marker, ms=2.5, linewidth=1)
    axes.plot(count, rows["unseen"], KEY["held-out"], color=colour, linewidth=0.9)
    low, high = rows["unseen"] - rows["unseen_error"], rows["unseen"] + rows["unseen_error"]
    axes.fill_between(count, low, high, color=colour, alpha=0.13, linewidth=0)
    axes.plot(count, rows["floor"], KEY["floor"], color=colour, linewidth=1)


def _matching(table: DataFrame, values: dict[str, Any]) -> DataFrame:
    return table[(table[list(values)] == list(values.values())).all(axis=1)]


def _scan_line(axes: Any, rows: DataFrame, key: str, **style: Any) -> None:
    rows = rows.sort_values(key)
    axes.errorbar(rows[key], rows["unseen"], rows["unseen_error"], markersize=3.5, **style)
    axes.plot(rows[key], rows["floor"], KEY["floor"], color=style["color"], linewidth=1)


def _colours(names: Any) -> dict[str, tuple[str, str]]:
    return {
        name: (COLOURS[place % len(COLOURS)], MARKERS[place // len(COLOURS)])
        for place, name in enumerate(names.unique())
    }


def _swatches(colours: dict[str, tuple[str, str]], prefix: str = "") -> list[Line2D]:
    return [
        Line2D([], [], color=colour, marker=marker, markersize=3, linewidth=1, label=prefix + symbol(name))
        for name, (colour, marker) in colours.items()
    ]


def _finish(figure: Figure, ylabel: str, xlabel: str, handles: list[Line2D]) -> None:
    for axes in figure.axes:
        place: Any = axes.get_subplotspec()
        axes.set_ylabel(ylabel if place.is_first_col() else "", size=TEXT)
        axes.set_xlabel(xlabel if place.is_last_row() else "", size=TEXT)
    figure.axes[0].set_ylim(bottom=0)
    key = [
        Line2D([], [], color="0.3", linestyle=style, linewidth=1, label=name) for name, style in KEY.items()
    ]
    _legend(figure, handles + key)


def _legend(figure: Figure, handles: list[Line2D]) -> None:
    columns = 5 if figure.get_figwidth() >= PAGE_WIDTH else 4
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=7.5,
        columnspacing=1,
    )
