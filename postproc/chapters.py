"""Decides which analyses a run's report holds. Each takes frames spread over the run, to stay quick."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from waterprint.arrays import evenly_spaced
from waterprint.errors import DamagedError, WaterprintError
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run

from . import overview
from .information import sections as information
from .page import Page, Section
from .phases import PHASES, PROBED_FRAMES, has_other_crystal, has_surface, phases_in
from .profiles.analysis import run_profile
from .profiles.depth import depth_profile
from .structure.analysis import run_structure
from .structure.page import structures_page
from .structure.settings import StructureSettings
from .topology import sections as topology
from .topology.tables import mean_table

MOST_FRAMES, MOST_WATERS = 200, 400_000
SOLUTE_REACH = 12.0  # Å; four layers of water


def chapters(run: Run, colour: str | None, parallel: Parallel | None) -> Iterator[tuple[str, Page]]:
    """Each with the prefix of its files."""
    yield "", overview.run_page(run)
    if not len(run):
        return
    phases, probed = phases_in(run), evenly_spaced(len(run), PROBED_FRAMES).tolist()
    frames = min(MOST_FRAMES, max(MOST_WATERS // max(run.width, 1), 1))
    classes = ["phase"] * has_other_crystal(run) + ["ice"] * ("ice" in phases)
    if run.has_positions:
        usual = [*classes, *run.names, "q_tet"][0]
        yield "", overview.picture_page(run, run.column(colour or usual))
    yield "", overview.descriptor_page(run, phases, classes, parallel)
    if run.has_positions:
        yield "", _attempt("Radial distribution functions", lambda: _rdf(run, phases, frames, parallel))
        yield "", _attempt("Rings", lambda: _network(run, frames, parallel))
    has_solutes = any(len(run.atoms(index).water.other_heavy) for index in probed)
    if has_solutes and run.names and ("solute_distance" in run or run.has_positions):
        yield "solutes-", _attempt("Around the solutes", lambda: _solutes(run, frames, parallel))
    if run.has_positions and has_surface(run):
        yield (
            "surface-",
            _attempt(
                "Density below the surface",
                lambda: _only(
                    depth_profile(run, max_frames=frames, parallel=parallel).page, "density", "descriptors"
                ),
            ),
        )
    yield "imbalance-", _attempt(information.TITLE, lambda: information.quick_study(run).page)
    yield "", _attempt(topology.TITLE, lambda: _topology(run, parallel))


def _attempt(title: str, make: Callable[[], Page]) -> Page:
    """An analysis that this run does not allow says why, and the report goes on."""
    try:
        return make()
    except DamagedError:
        raise
    except WaterprintError as error:
        return Page(sections={title: Section(title, f"Not computed: {error}.")})


def _only(page: Page, *stems: str) -> Page:
    sections = {stem: section for stem, section in page.sections.items() if stem in stems}
    return replace(
        page, sections=sections, sheets={stem: own for stem, own in page.sheets.items() if stem != "maps"}
    )


def _rdf(run: Run, phases: set[str], frames: int, parallel: Parallel | None) -> Page:
    runs = (
        {phase: run.narrowed(where) for phase, where in PHASES.items()}
        if phases == set(PHASES)
        else {"all": run}
    )
    wanted = StructureSettings(only=["rdf"])
    found = {
        name: run_structure(own, wanted, max_frames=frames, parallel=parallel) for name, own in runs.items()
    }
    if len(found) > 1:
        note = "Each curve is of all the water around the molecules of one phase."
        found = {name: replace(own, selection=note) for name, own in found.items()}
    return _only(structures_page(found), "rdf")


def _network(run: Run, frames: int, parallel: Parallel | None) -> Page:
    wanted = StructureSettings(only=["rings", "cages"])
    return run_structure(run, wanted, max_frames=max(frames // 2, 1), parallel=parallel).page


def _solutes(run: Run, frames: int, parallel: Parallel | None) -> Page:
    found = run_profile(
        run, "solute_distance", bin_width=0.25, limits=(0, SOLUTE_REACH), max_frames=frames, parallel=parallel
    )
    page = _only(found.page, "descriptors")
    text = (
        "Each descriptor's mean against the distance from a water's oxygen to the nearest solute atom, with "
        "a band of one standard error. Where it levels off, the solute is no longer felt. Only waters count "
        "as neighbours and as partners in hydrogen bonds, so the room that a solute takes changes values "
        "by itself."
    )
    page.sections = {
        stem: replace(own, title="Around the solutes", text=text) for stem, own in page.sections.items()
    }
    return page


def _topology(run: Run, parallel: Parallel | None) -> Page:
    series = topology.sampled_images(run, parallel)
    sheets = {f"l1npi-degree-{degree}": mean_table(series, degree) for degree in series.degrees}
    return Page(sections={"l1npi": topology.mean_section(series)}, sheets=sheets)
