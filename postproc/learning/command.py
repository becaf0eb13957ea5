"""`waterprint train`."""

import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from waterprint.commands.options import WHOLE, Scope, Words, pairs_of
from waterprint.errors import WaterprintError
from waterprint.outputs import output_file
from waterprint.parallel.frames import Parallel

SOURCE = re.compile(r"(?P<name>\w+)=(?P<file>.+?)(?:(?<=\.h5md):(?P<where>.+))?")


def train(
    *classes: str,
    output: Annotated[Path, Parameter(alias="-o")] = Path("model.npz"),
    descriptors: Annotated[Words, Parameter(alias="-d")] = (),
    average: int = 1,
    settings: Annotated[Words, Parameter(name="--set")] = (),
    scope: Scope = WHOLE,
    parallel: Parallel | None = None,
) -> None:
    """Train a model that gives each molecule a class and a smooth score. Its file then names a descriptor.

    Parameters
    ----------
    classes
        Each as NAME=RUN, or with a selection as "ice=run.h5md:ice_cluster > 50". A name may come again.
    output
        The model's file, which ends in .npz.
    descriptors
        The features. By default, the SOAP vector of the oxygens.
    average
        How many times the features are averaged with the four nearest neighbours', for the class.
    settings
        Of SOAP. By default: soap_r_cut=6 soap_n_max=8 soap_l_max=8 soap_sigma=0.4.
    """
    from waterprint.descriptors.settings import Settings
    from waterprint.tables import print_table

    from .training import USUAL_SOAP, train_model

    if output.suffix != ".npz":
        raise WaterprintError(f"a model's file must end in .npz, unlike {output}")
    if settings and (descriptors or not all(word.startswith("soap_") for word in settings)):
        raise WaterprintError("--set is for SOAP. Give a descriptor its settings as in q6:q_neighbours=16")
    soap = Settings(soap=USUAL_SOAP).changed(pairs_of(settings)).soap
    with ExitStack() as stack:
        runs: dict[str, list] = {}
        for word in classes:
            if not (parts := SOURCE.fullmatch(word)):
                raise WaterprintError(f"give each class as NAME=RUN, as in liquid=a.h5md, not {word!r}")
            where = " and ".join(f"({text})" for text in (scope.where, parts["where"]) if text) or None
            run = replace(scope, where=where).pooled(Path(parts["file"]).expanduser())
            runs.setdefault(parts["name"], []).append(stack.enter_context(run))
        draft = stack.enter_context(output_file(output, [run.path for own in runs.values() for run in own]))
        training = train_model(runs, descriptors, soap=soap, average=average, parallel=parallel)
        draft.write_bytes(training.model.to_bytes())
    print(training.page.summary, end="\n\n")
    for section in training.page.sections.values():
        print_table(section.table or {})
    print(f"Wrote {output}. Name it as a descriptor, as in -d {output}")
