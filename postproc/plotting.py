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


def literal(text: object) -> str:
    """A user's text, such as a file name, made safe from Matplotlib's reading of $ as mathematics."""
    return str(text).replace("$", r"\$")


def png_bytes(figure: Figure) -> bytes:
    image = BytesIO()
    _settle_layout(figure)
    figure.savefig(image, format="png", dpi=170)
    return image.getvalue()


def _settle_layout(figure: Figure) -> None:
    """Otherwise each format that a figure is saved in draws it twice."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def save_figure(figure: Figure, stem: str | PathLike[str]) -> None:
    """Write STEM.pdf, with text that stays editable, and STEM.png."""
    _settle_layout(figure)
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(Path(f"{stem}.pdf"))
    figure.savefig(Path(f"{stem}.png"), dpi=200)
