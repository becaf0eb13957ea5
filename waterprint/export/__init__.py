"""Writes a run in the formats of other programs."""

import gzip
import sys
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ..errors import WaterprintError
from ..parallel import Parallel, map_frames
from ..store.files import back_up
from ..store.run import Run
from .environments import chemiscope_text
from .extxyz import frame_text
from .table import csv_heading, csv_lines, mean_columns, molecule_columns

SUFFIXES = (".csv", ".xyz", ".extxyz", ".json")
HERE = Parallel(workers=1)


def export(
    run: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    where: str | None = None,
    start: int | None = None,
    stop: int | None = None,
    stride: int = 1,
    means: Annotated[bool, Parameter(negative=())] = False,
    sample: int = 500,
    seed: int = 0,
) -> None:
    """Write a run as a CSV table, as extended XYZ for OVITO, or as a chemiscope file.

    Parameters
    ----------
    run
        A file from the plugin or from analyze.
    output
        Its suffix chooses the format: .csv, .xyz or .extxyz, or .json for chemiscope. Add .gz to compress.
    where
        Only the molecules that meet this, such as "solute_distance < 3.5".
    start
        The first frame, counted from 0, or from the end if negative.
    stop
        The frame to stop before.
    stride
        Take every so many frames.
    means
        In a table, a row of means for each frame, in place of a row for each molecule.
    sample
        The number of environments for chemiscope.
    seed
        The seed of that sample.
    """
    output = Path(output)
    suffix = Path(output.name.lower().removesuffix(".gz")).suffix
    if suffix not in SUFFIXES or (means and suffix != ".csv"):
        raise WaterprintError(
            f"{output} must end in {'.csv, for --means' if means else ' or '.join(SUFFIXES)}"
        )
    if stride < 1:
        raise WaterprintError(f"stride must be 1 or more, not {stride}")
    with Run(run, where) as opened:
        if output.exists() and (output.samefile(run) or not output.is_file()):
            raise WaterprintError(
                f"{output} is the input, or not an ordinary file: give another name with -o"
            )
        frames = range(len(opened))[start:stop:stride]
        if not frames:
            raise WaterprintError(f"start and stop leave none of the {len(opened)} frames")
        if suffix == ".json":
            _write(output, [chemiscope_text(opened, frames, sample, seed)])
        elif means:
            columns = mean_columns(opened, frames)
            _write(output, [csv_heading(columns), csv_lines(columns)])
        elif suffix == ".csv":
            heading = csv_heading(molecule_columns(opened, slice(0)))
            _write(
                output,
                [heading],
                map_frames(lambda k: csv_lines(molecule_columns(opened, slice(k, k + 1))), frames, HERE),
            )
        else:
            _write(output, map_frames(lambda k: frame_text(opened, k), frames, HERE))


def _write(output: Path, *parts: Iterable[str]) -> None:
    """Write under a hidden name first, so that a failure leaves nothing half made."""
    if not output.parent.is_dir():
        raise WaterprintError(f"cannot write {output}: there is no folder {output.parent}")
    draft = output.with_name(f".{output.name}.draft")
    opener: Any = partial(gzip.open, compresslevel=3) if output.suffix.lower() == ".gz" else open
    try:
        with opener(draft, "wt", encoding="utf-8") as file:
            file.writelines(chain(*parts))
        if output.exists():
            print(f"an existing file is kept as {back_up(output).name}", file=sys.stderr)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
    print(f"wrote {output}", file=sys.stderr)
