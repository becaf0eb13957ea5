"""`waterprint export`."""

import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from xopen import xopen

from ..errors import WaterprintError
from ..export.environments import chemiscope_text
from ..export.extxyz import frame_text
from ..export.table import csv_heading, csv_lines
from ..outputs import output_file
from ..parallel.frames import Parallel, map_frames
from .options import WHOLE, Descriptors, Scope

SUFFIXES = (".csv", ".xyz", ".extxyz", ".json")
ROWS_AT_ONCE = 100_000
HERE = Parallel(workers=1)


def export(
    run: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    descriptors: Descriptors = (),
    means: Annotated[bool, Parameter(negative=())] = False,
    sample: int = 500,
    seed: int = 0,
    scope: Scope = WHOLE,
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
    with scope.pooled(run, descriptors) as opened, output_file(output, [run]) as draft:
        frames = range(len(opened))
        texts: Iterable[str]
        if suffix == ".json":
            texts = [chemiscope_text(opened, frames, sample, seed)]
        elif means:
            columns = opened.table(means=True)
            texts = [csv_heading(columns), csv_lines(columns)]
        elif suffix == ".csv":
            size = 1 + ROWS_AT_ONCE // max(opened.selected.shape[1], 1)
            lines = map_frames(lambda k: csv_lines(opened.table(slice(k, k + size))), frames[::size], HERE)
            texts = chain([csv_heading(opened.table(slice(0)))], lines)
        else:
            texts = map_frames(lambda k: frame_text(opened, k), frames, HERE)
        packing = "gz" if output.suffix.lower() == ".gz" else None
        with xopen(draft, "wt", encoding="utf-8", threads=0, format=packing) as file:
            file.writelines(texts)
    print(f"wrote {output}", file=sys.stderr)
