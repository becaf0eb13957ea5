"""Runs the parts that are asked for, and writes the page of all that are done."""

from collections.abc import Collection, Sequence
from dataclasses import astuple, fields
from pathlib import Path

from waterprint.errors import WaterprintError, unknown
from waterprint.outputs import output_file, working_folder
from waterprint.parallel.threads import thread_count
from waterprint.tables import by_column, write_csv

from ..jobs import Job, remaining, run_jobs, time_to_end
from ..page import Page, Section
from .melting import melting_part
from .networks import network_parts
from .parts import Claim, Part
from .scales import Scale
from .slabs import TENSIONS, slab_part

PAGE, CLAIMS, SCALE = "reproduction.html", "claims.csv", "scale.txt"
PAPERS = (
    "The slabs follow Donkor, Laio and Hassanali, and the rest Steinberg, Russo and Frey. Each table sets a "
    "paper's claims beside what was measured here, by the paper's figure. The folder results has every table "
    "and figure, and each log in the folder jobs begins with its command."
)


def parts_of(scale: Scale) -> list[Part]:
    return [*(slab_part(scale, model) for model in TENSIONS), melting_part(scale), *network_parts(scale)]


def reproduce_at(scale: Scale, folder: Path, only: Collection[str] = (), estimate: bool = False) -> None:
    parts, cores = parts_of(scale), thread_count()
    names = list(dict.fromkeys(part.name for part in parts))
    for name in set(only).difference(names):
        raise unknown("part", name, names)
    if (folder / SCALE).is_file() and (begun := (folder / SCALE).read_text().strip()) != scale.name:
        raise WaterprintError(f"{folder} holds the {begun} scale: ask for that, or choose another --output")
    jobs = remaining([job for part in parts if part.name in (only or names) for job in part.jobs], folder)
    print(f"The {scale.name} scale: {_cost(jobs, cores)}", flush=True)
    if estimate:
        return
    try:
        with working_folder(folder, is_ours=(folder / SCALE).is_file()):
            (folder / SCALE).write_text(f"{scale.name}\n")
            run_jobs(jobs, folder, cores)
            _write_results([part for part in parts if not remaining(part.jobs, folder)], folder, scale)
    except KeyboardInterrupt:
        raise WaterprintError("interrupted: the same command goes on from here") from None
    print(f"Open {(folder / PAGE).absolute()}")


def _cost(jobs: Sequence[Job], cores: int) -> str:
    if not jobs:
        return "nothing is left to run."
    work = sum(job.seconds for job in jobs)
    wait = max(work / cores, *time_to_end(jobs, cores).values())
    return (
        f"{len(jobs)} job{'s' * (len(jobs) > 1)} to run, about {_span(work)} of one core. "
        f"Expect {_span(wait)} on {cores} core{'s' * (cores > 1)}, "
        f"and {sum(job.megabytes for job in jobs):,.0f} MB of files."
    )


def _span(seconds: float) -> str:
    units = [("days", 86400), ("hours", 3600), ("minutes", 60)]
    unit, length = next(((unit, length) for unit, length in units if seconds >= 2 * length), ("seconds", 1))
    return f"{seconds / length:.0f} {unit}"


def _write_results(parts: Sequence[Part], folder: Path, scale: Scale) -> None:
    headings = [field.name for field in fields(Claim)]
    sections, rows = [], []
    for part in parts:
        claims = [astuple(claim) for claim in part.claims(folder)]
        listed = by_column([heading.capitalize() for heading in headings], claims)
        sections.append(Section(part.title, part.runs, table=listed))
        sections += [Section("", caption, figures) for caption, figures in part.figures(folder).items()]
        rows += [(part.title, *claim, part.runs) for claim in claims]
    with output_file(folder / CLAIMS) as table, output_file(folder / PAGE) as page:
        write_csv(table, by_column(["part", *headings, "runs"], rows))
        title = f"Two papers, reproduced at the {scale.name} scale"
        Page(
            "reproduction", title, PAPERS, {str(place): own for place, own in enumerate(sections)}
        ).write_html(page)
