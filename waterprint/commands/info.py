"""`waterprint info` and `waterprint repair`."""

from pathlib import Path

from ..store import files
from ..store.run import Run
from ..store.summary import descriptor_table, facts
from ..tables import print_table
from .options import Where


def info(path: Path, /, *, where: Where = None, settings: bool = False) -> None:
    """Summarise a run.

    Parameters
    ----------
    path
        The run's file.
    settings
        Also list every setting.
    """
    with Run(path, where) as run:
        listed = run.header.plan.keywords() | run.header.source if settings else {}
        lines, columns = {"File": str(path)} | facts(run) | listed, descriptor_table(run)
    del columns["Meaning"]  # too wide for a terminal
    print_table({"name": lines.keys(), "value": lines.values()}, headed=False)
    print_table(columns)


def repair(path: Path, /) -> None:
    """Make a killed run's file an ordinary one, which other tools can open.

    Parameters
    ----------
    path
        The run's file. It is replaced by a copy of all its whole frames.
    """
    print(f"{path} is an ordinary file of {files.repair(path)} frames")
