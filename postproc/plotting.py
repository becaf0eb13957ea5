"""The look of every figure. Nothing here touches pyplot or the user's Matplotlib settings."""

from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0  # inches, as in most journals
DPI = 200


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
