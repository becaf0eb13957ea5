"""`waterprint info` and `waterprint repair`."""

from pathlib import Path

from rich.console import Console
from rich.table import Table

from . import files
from .run import Run
from .summary import descriptor_table, facts


def info(path: Path, /, *, where: str | None = None, settings: bool = False) -> None:
    """Summarise a run.

    Parameters
    ----------
    path
        The run's file.
    where
        Take means only over these molecules, as in "solute_distance < 3.5".
    settings
        Also list every setting.
    """
    with Run(path, where) as run:
        overview = Table.grid("", "", padding=(0, 2))
        listed = run.header.plan.keywords() | run.header.source if settings else {}
        for row in ({"File": str(path)} | facts(run) | listed).items():
            overview.add_row(*row)
        columns = descriptor_table(run)
    del columns["Meaning"]  # too wide for a terminal
    table = Table(*columns, box=None, pad_edge=False)
    for row in zip(*columns.values(), strict=True):
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(overview, "", table)


def repair(path: Path, /) -> None:
    """Make a killed run's file an ordinary one, which other tools can open.

    Parameters
    ----------
    path
        The run's file. It is replaced by a copy of all its whole frames.
    """
    print(f"{path} is an ordinary file of {files.repair(path)} frames")
