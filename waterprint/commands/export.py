"""`waterprint export`."""

import gzip
import sys
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ..errors import WaterprintError, require_folder
from ..export.environments import chemiscope_text
from ..export.extxyz import frame_text
from ..export.table import csv_heading, csv_lines, mean_columns, molecule_columns
from ..parallel.frames import Parallel, map_frames
from ..store.files import back_up, open_with_note
from .options import Start, Stop, Stride, Where, chosen_frames

SUFFIXES = (".csv", ".xyz", ".extxyz", ".json")
HERE = Parallel(workers=1)


def export(
    run: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    where: Where = None,
    start: Start = None,
    stop: Stop = None,
    stride: Stride = 1,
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
    require_folder(output)
    with open_with_note(run, where) as opened:
        if output.exists() and (output.samefile(run) or not output.is_file()):
            raise WaterprintError(
                f"{output} is the input, or not an ordinary file: give another name with -o"
            )
        frames = chosen_frames(len(opened), slice(start, stop, stride))
        if suffix == ".json":
            _write(output, [chemiscope_text(opened, frames, sample, seed)])
        elif means:
            columns = mean_columns(opened, frames)
            _write(output, [csv_heading(columns), csv_lines(columns)])
        elif suffix == ".csv":
            heading = csv_heading(molecule_columns(opened, slice(0)))
            lines = map_frames(lambda k: csv_lines(molecule_columns(opened, slice(k, k + 1))), frames, HERE)
            _write(output, [heading], lines)
        else:
            _write(output, map_frames(lambda k: frame_text(opened, k), frames, HERE))


def _write(output: Path, *parts: Iterable[str]) -> None:
    """Write under a hidden name first, so that a failure leaves nothing half made."""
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
