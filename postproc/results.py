"""What every analysis gives back: numbers that can show themselves."""

from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from .page import Page


class Result:
    """In a notebook it shows itself.

    Attributes
    ----------
    tables : dict of pandas.DataFrame
        By the names of their CSV files.
    figures : dict of matplotlib.figure.Figure
        By the names of their PDF files.
    """

    # The function that makes its page. It is named, so that Matplotlib loads only when something is drawn.
    drawn_by: ClassVar[str]

    @cached_property
    def page(self) -> "Page":
        return resolve_name(f"{__package__}.{self.drawn_by}")(self)

    @cached_property
    def tables(self) -> "dict[str, DataFrame]":
        from pandas import DataFrame

        return {stem: DataFrame(sheet) for stem, sheet in self.page.sheets.items()}

    @property
    def figures(self) -> "dict[str, Figure]":
        return self.page.figures

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the tables as CSV, the figures as PDF and PNG, and a page, whose path comes back."""
        from waterprint.outputs import output_folder

        with output_folder(folder, self.page.name) as draft:
            return Path(folder, self.page.write(draft).name)

    def _repr_html_(self) -> str:
        """In a frame, so that the page's style stays its own."""
        style = "width: 100%; height: 45em; border: 0"
        return f'<div><iframe sandbox style="{style}" srcdoc="{escape(self.page.html())}"></iframe></div>'
