"""`waterprint imbalance`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from waterprint.commands.options import WHOLE, Output, Scope
from waterprint.outputs import output_folder
from waterprint.parallel.frames import Parallel

from .settings import Analyses, Sampling

OfSoap = Parameter(group="SOAP")


def imbalance(
    file: Path,
    /,
    *,
    output: Output = None,
    analyses: Annotated[Analyses | None, Parameter(name="*", consume_multiple=True, negative=())] = None,
    sampling: Annotated[
        Sampling | None, Parameter(name="*", consume_multiple=True, negative=(), group="Sampling")
    ] = None,
    sigma: Annotated[float | None, OfSoap] = None,
    r_cut: Annotated[float | None, OfSoap] = None,
    n_max: Annotated[int | None, OfSoap] = None,
    l_max: Annotated[int | None, OfSoap] = None,
    centres: Annotated[str | None, OfSoap] = None,
    scope: Scope = WHOLE,
    parallel: Parallel | None = None,
) -> None:
    """Find which order parameters and SOAP components carry the same information, layer by layer.

    Parameters
    ----------
    file
        A run.
    output
        The folder for the results; by default, the file's name with -imbalance.
    sigma
        Width of an atom in Å. Each SOAP setting is the run's unless given.
    r_cut
        Cut-off in Å.
    n_max
        Radial functions.
    l_max
        Highest angular degree.
    centres
        O, molecule or atoms.
    """
    from rich.console import Console

    folder = output or file.with_name(f"{file.stem}-imbalance")
    given: dict[str, Any] = {
        "sigma": sigma,
        "r_cut": r_cut,
        "n_max": n_max,
        "l_max": l_max,
        "centres": centres,
    }
    with (
        scope.pooled(file) as run,
        output_folder(folder, "imbalance", [file]) as draft,
        Console(stderr=True).status("sampling") as status,
    ):
        soap = replace(run.settings.soap, **{key: value for key, value in given.items() if value is not None})

        from .sections import headlines
        from .study import study_imbalance

        study = study_imbalance(run, sampling, analyses, soap, status.update, parallel)
        status.update("drawing")
        page = study.page.write(draft)
    print(*headlines(study), *study.notes, f"Results are in {folder}; start with {page.name}", sep="\n")
