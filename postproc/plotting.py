"""The look of every figure. Nothing here touches pyplot or the user's Matplotlib settings."""

import re
from collections.abc import Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from waterprint.arrays import Floats
from waterprint.descriptors.columns import Column

from .curves import Curve

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0  # inches, as in most journals
DPI = 200
CLOCKS = {"time_ps": "Time (ps)", "step": "Step"}
SYMBOL = re.compile(
    r"(?<![\w$])([A-Za-zα-ωΑ-Ω])(?:_([A-Za-z0-9]+))?(?![\w\\])"
)  # one letter, and any subscript


def new_figure(
    rows: int = 1, columns: int = 1, width: float = PAGE_WIDTH, height: float | None = None, **shared: Any
) -> tuple[Figure, Any]:
    """A figure and its (rows, columns) array of axes. `shared` goes to `subplots`, as in sharex=True."""
    figure = Figure((width, height or min(0.75 * width / columns, 3.0) * rows + 0.3), layout="constrained")
    with matplotlib.rc_context({"font.size": 8.5}):
        axes = figure.subplots(rows, columns, squeeze=False, **shared)
    for panel in axes.flat:
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_prop_cycle(color=COLOURS)
        panel.tick_params(labelsize=8)
    return figure, axes


def new_panels(
    count: int, columns: int, width: float, row_height: float, margin: float = 0.0, **shared: Any
) -> tuple[Figure, list[Any]]:
    """A figure with `count` axes in rows of `columns`. `margin` adds to its height, as for a legend."""
    rows = -(-count // columns)
    figure, grid = new_figure(rows, columns, width, rows * row_height + margin, **shared)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def journal_panels(
    count: int, lines: int = 1, most_columns: int = 4, **shared: Any
) -> tuple[Figure, list[Any]]:
    """One panel fills a journal's column, and more fill its page. Several `lines` get room for a legend."""
    columns = min(count, 3 if count in (5, 6, 9) else most_columns)
    width = COLUMN_WIDTH if count == 1 else PAGE_WIDTH
    legend = 0.0 if lines < 2 else 0.1 + 0.18 * -(-lines // _legend_columns(width))
    figure, panels = new_panels(
        count, columns, width, max(0.72 * width / columns, 1.75), 0.1 + legend, **shared
    )
    for panel in panels:
        panel.ticklabel_format(useOffset=False)
    return figure, panels


def line_style(place: int) -> dict[str, Any]:
    turn, colour = divmod(place, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": ("-", "--", ":", "-.")[turn % 4]}


def draw_curve(panel: Any, centres: Floats, curve: Curve, place: int = 0, **style: Any) -> None:
    """A line with a band of one error."""
    low, high, line = curve.value - curve.error, curve.value + curve.error, line_style(place)
    panel.fill_between(centres, low, high, color=line["color"], alpha=0.3, linewidth=0)
    panel.plot(centres, curve.value, linewidth=1.1, **line, **style)
    mark_if_empty(panel)


def mark_if_empty(panel: Any) -> None:
    """Call it after each line, since a later one may have values."""
    for text in list(panel.texts):
        text.remove()
    is_empty = not any(np.isfinite(line.get_ydata()).any() for line in panel.lines)
    panel.tick_params(labelleft=not is_empty, labelbottom=not is_empty)
    if is_empty:
        panel.text(0.5, 0.5, "no values", ha="center", color="0.5", size=8, transform=panel.transAxes)


def add_legend(figure: Figure, names: Sequence[str]) -> None:
    if len(names) > 1:
        handles = [Line2D([], [], **line_style(place)) for place in range(len(names))]
        columns = _legend_columns(figure.get_figwidth())
        figure.legend(
            handles,
            [f" {literal(name)}" for name in names],
            loc="outside upper center",
            ncols=columns,
            frameon=False,
            fontsize=8,
        )


def _legend_columns(width: float) -> int:
    return 2 if width < PAGE_WIDTH else 4


def symbol_of(column: Column) -> str:
    """As a paper prints it: q_tet gives an italic q with an upright subscript."""
    if not column.symbol:
        return literal(column.name + " class" * bool(column.classes))
    return SYMBOL.sub(
        lambda found: f"${found[1]}" + (rf"_\mathrm{{{found[2]}}}$" if found[2] else "$"),
        literal(column.symbol),
    )


def axis_label(column: Column) -> str:
    return symbol_of(column) + literal(f" ({column.unit})") * bool(column.unit)


def mean_label(column: Column) -> str:
    return axis_label(column) if column.summary == "mean" else literal(column.summary_label)


def literal(text: object) -> str:
    """A user's text, such as a file name, made safe from Matplotlib's reading of $ as mathematics."""
    return str(text).replace("$", r"\$")


def png_bytes(figure: Figure) -> bytes:
    # The layout is settled once; otherwise each format that a figure is saved in draws it twice.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    image = BytesIO()
    figure.savefig(image, format="png", dpi=DPI)
    return image.getvalue()


def save_figure(figure: Figure, stem: str | PathLike[str]) -> Path:
    """Write STEM.pdf, with text that stays editable, and STEM.png; return the latter, for a page to show."""
    png = Path(f"{stem}.png")
    png.write_bytes(png_bytes(figure))
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        # With no date, the same figure is the same file, and needs no backup.
        figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    return png
