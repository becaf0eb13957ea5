"""`waterprint watch`: a live view of a run in the terminal. It only ever reads."""

import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..bounds import checked
from ..descriptors.columns import Column
from ..store.parts import parts_of
from ..store.run import Run
from ..store.summary import STATES, histogram

BARS = np.array(list(" ▁▂▃▄▅▆▇█"))
HISTOGRAM_VALUES = 5000  # taken from the latest frames
NUMBERS_WIDTH = 35  # characters that the numbers and the padding take


def watch(path: Path, /, *, interval: float = 1.0, once: bool = False) -> None:
    """Follow a run until its writer stops, or until Ctrl-C.

    Parameters
    ----------
    path
        The run's file. The view moves on with the run to run.2.h5md and so on.
    interval
        Seconds between updates.
    once
        Print the view once, and exit.
    """
    checked("the interval", interval, 0.05, 3600.0)
    console = Console(markup=False, highlight=False, emoji=False)
    first_seen: dict[Path, tuple[float, int]] = {}
    with Live(console=console, auto_refresh=False) as live, suppress(KeyboardInterrupt):
        while True:
            # Opened anew each time, as a restart replaces the file.
            with Run(_latest(path)) as run:
                state = run.state
                run.refresh()
                if len(run):
                    first_seen.setdefault(run.path, (time.monotonic(), int(run.steps[-1])))
                live.update(_view(run, state, first_seen.get(run.path), console.width), refresh=True)
            if once:
                break
            time.sleep(interval)
            if state != "live" and _latest(path).absolute() == run.path:
                break
    if not console.is_terminal:
        console.line()


def _latest(path: Path) -> Path:
    return [path, *parts_of(path)][-1]


def _view(run: Run, state: str, first_seen: tuple[float, int] | None, width: int) -> RenderableType:
    title = Text.assemble(
        (run.path.name, "bold"), f"  {run.width} waters, {len(run)} frames, {STATES[state]}"
    )
    if first_seen is None:
        return title
    columns = run.header.columns
    room = max(width - NUMBERS_WIDTH - max((len(column.summary_label) for column in columns), default=0), 16)
    table = Table("", "latest", "over the run", "", "molecules", "", box=None, pad_edge=False)
    table.columns[3].justify = "right"
    for column in columns:
        series = run.mean(column.name)
        recent = run[column.name][-max(HISTOGRAM_VALUES // max(run.width, 1), 1) :]
        shares, edges = histogram(column, recent, room // 3)
        table.add_row(
            column.summary_label,
            f"{series[-1]:.5g}",
            Text(_trace(series, room - room // 3), "cyan"),
            Text(f"{edges[:2].mean():.3g}", "dim"),
            Text("".join(BARS[np.ceil(8 * shares / (shares.max() or 1)).astype(int)]), "green"),
            Text(f"{edges[-2:].mean():.3g}", "dim"),
        )
    kinds = {column.classes: column for column in reversed(columns) if column.classes}
    return Group(title, _progress(run, first_seen), "", table, *(_shares(run, own) for own in kinds.values()))


def _shares(run: Run, column: Column) -> str:
    """Of each class, in the latest frame."""
    shares = zip(column.classes, histogram(column, run[column.name][-1], 0)[0], strict=True)
    return f"{column.name}: " + ", ".join(f"{label} {share:.0%}" for label, share in shares if share)


def _progress(run: Run, first_seen: tuple[float, int]) -> RenderableType:
    first, step, final = int(run.steps[0]), int(run.steps[-1]), run.final_step
    text = f"step {step}" + (f" of {final}" if final else "")
    if np.isfinite(run.times[-1]):
        text += f", {run.times[-1]:g} ps"
    if not final or final <= first:
        return text
    if final > step > first_seen[1]:
        left = (time.monotonic() - first_seen[0]) * (final - step) / (step - first_seen[1])
        text += f", about {timedelta(seconds=round(left))} left"
    row = Table.grid(padding=(0, 2))
    row.add_row(ProgressBar(final - first, step - first, width=24), text)
    return row


def _trace(series: np.ndarray, width: int) -> str:
    """A line of bars from the lowest value to the highest, each the mean of its stretch of frames."""
    means = np.array([part.mean() for part in np.array_split(series, min(width, len(series)))])
    known = np.isfinite(means)
    levels = np.zeros(len(means), int)
    if known.any():
        levels[known] = 1 + np.rint(7 * (means[known] - means[known].min()) / (np.ptp(means[known]) or 1))
    return "".join(BARS[levels])
