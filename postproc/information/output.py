"""Writes a study into a folder."""

from os import PathLike
from pathlib import Path

import numpy as np
from ase import Atoms
from ase.io import write
from pandas import DataFrame, concat

from waterprint.arrays import Floats

from ..page import Page
from .gather import oxygens_of
from .sampling import Sample
from .sections import study_sections
from .study import Study


def save_study(study: Study, folder: str | PathLike[str]) -> Path:
    """Write a study's tables as CSV, its figures as PDF and PNG, its structures, and a page.

    Parameters
    ----------
    study : Study
        From `study_imbalance`.
    folder : str or Path
        Earlier results there that differ move into a backup folder.

    Returns
    -------
    Path
        That of the page.

    Examples
    --------
    >>> save_study(study_imbalance(wp.open("run.h5md")), "results")
    """
    return study.save(folder)


def study_page(study: Study) -> Page:
    tables = study.tables | {"sample": _sample_table(study.sample)}
    sheets = {
        name: table.astype(object).where(table.notna(), "").to_dict("list") for name, table in tables.items()
    }
    page = Page(
        "imbalance",
        f"Information Imbalance of {study.sample.run.path.name}",
        "",
        study_sections(study),
        sheets,
    )
    if study.structures is not None:
        atoms = _as_atoms(study.tables["extremes"], study.structures)
        page.extras["extremes.xyz"] = lambda path: write(path, atoms, format="extxyz")
    return page


def _sample_table(sample: Sample) -> DataFrame:
    return concat(
        DataFrame(
            {
                "layer": layer,
                "seen": np.arange(len(drawn)) < sample.n,
                "step": sample.run.steps[drawn.frames],
                "oxygen": oxygens_of(sample.run, drawn),
                **dict(zip(sample.names, drawn.values.T, strict=True)),
            }
        )
        for layer, drawn in sample.layers.items()
    )


def _as_atoms(extremes: DataFrame, structures: Floats) -> list[Atoms]:
    """Two frames for each row. `neighbour` is 0 for the central molecule, 1 for the nearest, and so on."""
    frames = []
    for row, pair in zip(extremes.to_dict("records"), structures, strict=True):
        for end, cluster in zip(("first", "second"), pair, strict=True):
            info = {key: row[key] for key in ("layer", "close_in", "far_in")}
            info |= {key: row[f"{end}_{key}"] for key in ("value", "step", "oxygen")}
            molecule, slot = np.nonzero(~np.isnan(cluster[:, :, 0]))
            frames.append(Atoms(np.where(slot == 0, "O", "H"), cluster[molecule, slot], info=info))
            frames[-1].new_array("neighbour", molecule)
    return frames
