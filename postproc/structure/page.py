"""Draws and tabulates the structure of one run, or of several side by side."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from waterprint.system.cages import cage_label
from waterprint.tables import by_column

from ..curves import with_errors
from ..page import Page, Section, Table, over_frames, stacked
from ..plotting import COLOURS, add_legend, draw_curve, journal_panels, literal
from .analysis import Structure


def structure_page(structure: Structure) -> Page:
    return structures_page({structure.name: structure}, f"The structure of {structure.name}")


def structures_page(found: Mapping[str, Structure], title: str = "") -> Page:
    first = next(iter(found.values()))
    notes = list(
        dict.fromkeys(note for own in found.values() for note in [*own.notes, own.selection] if note)
    )
    page = Page("structure", title, over_frames(first.frames), notes=notes)
    if first.rdf:
        page.sheets["rdf"] = stacked({name: _rdf_sheet(own) for name, own in found.items()})
        text = (
            "g(r) is the density at a distance from an atom, over the mean density. Pairs inside one "
            "molecule "
            "are left out. The more tetrahedral the network, the higher the second O–O peak, near 4.5 Å."
        )
        page.sections["rdf"] = Section(
            "Radial distribution functions", " ".join([text, *notes]), [_pair_figure(found, False)]
        )
        text = (
            "The number of partners within r. Its value at the first minimum of g(r) is the coordination "
            "number."
        )
        page.sections["coordination"] = Section(
            "Running coordination numbers", text, [_pair_figure(found, True)]
        )
    if len(first.q):
        page.sheets["sq"] = {"q": first.q} | with_errors({"S": first.structure_factor})
        figure, (panel,) = journal_panels(1)
        draw_curve(panel, first.q, first.structure_factor, marker=".", markersize=3)
        scale: dict[str, Any] = (
            {"yscale": "log"} if first.structure_factor.value.max() > 10 else {"ylim": (0, None)}
        )
        panel.set(xlabel="$q$ (Å⁻¹)", ylabel="$S(q)$", xlim=(0, None), **scale)
        text = (
            "The oxygens' structure factor, on the wave vectors that fit the cell. The main peak of a liquid "
            "splits as it grows more tetrahedral, and a crystal gives sharp peaks."
        )
        page.sections["sq"] = Section("Structure factor", text, [figure])
    if len(first.angles):
        page.sheets["angles"] = {"angle": first.angles} | with_errors({"density": first.angle_density})
        figure, (panel,) = journal_panels(1)
        draw_curve(panel, first.angles, first.angle_density)
        panel.axvline(109.47, color=COLOURS[-1], linewidth=0.6, linestyle=":")
        panel.set(xlabel="O–O–O angle (°)", ylabel="Probability density (1/°)", xlim=(0, 180), ylim=(0, None))
        panel.set_xticks(range(0, 181, 30))
        text = (
            "The angles between each oxygen's four nearest. The dotted line is the tetrahedral angle, and a "
            "peak near 55° comes from neighbours that sit between the bonded ones."
        )
        page.sections["angles"] = Section("O–O–O angles", text, [figure])
    if len(first.ring_sizes):
        _add_rings(page, found)
    if first.cages is not None:
        _add_cages(page, found)
    return page


def _add_rings(page: Page, found: Mapping[str, Structure]) -> None:
    figure, (panel,) = journal_panels(1, len(found))
    for place, own in enumerate(found.values()):
        draw_curve(panel, own.ring_sizes, own.rings, place, marker="o", markersize=3.5)
    panel.set(
        xlabel="Molecules in the ring", ylabel="Rings per molecule", ylim=(0, None), xticks=own.ring_sizes
    )
    add_legend(figure, list(found))
    page.sheets["rings"] = stacked(
        {
            name: {"size": own.ring_sizes.astype(int)} | with_errors({"per_molecule": own.rings})
            for name, own in found.items()
        }
    )
    text = (
        "Closed paths of hydrogen bonds that have no shortcut. Ice I has two rings of six for each molecule, "
        "and a clathrate mostly rings of five."
    )
    page.sections["rings"] = Section("Rings", text, [figure])


def _add_cages(page: Page, found: Mapping[str, Structure]) -> None:
    cages = [(name, kind, own) for name, run in found.items() for kind, own in (run.cages or {}).items()]
    if not cages:
        page.sections["cages"] = Section("Cages", "No frame has a cage of ice or of a clathrate.")
        return
    rows = [
        (name, kind, own.count.mean, own.count.error, own.per_molecule.mean, own.per_molecule.error)
        for name, kind, own in cages
    ]
    page.sheets["cages"] = by_column(
        ("run", "kind", "count", "count_error", "per_molecule", "per_molecule_error"), rows
    )
    guests = [
        (name, kind, formula, share.mean, share.error)
        for name, kind, own in cages
        for formula, share in own.guests.items()
    ]
    if guests:
        page.sheets["guests"] = by_column(("run", "kind", "guest", "share", "share_error"), guests)
    shown = by_column(
        ("Run", "Cage", "In a frame", "Guests"),
        [
            (
                name,
                cage_label(kind),
                own.count.numbers,
                ", ".join(f"{formula} {share.mean:.0%}" for formula, share in list(own.guests.items())[:4]),
            )
            for name, kind, own in cages
        ],
    )
    text = (
        "A clathrate cage is named by its faces: 5¹²6² has twelve pentagons and two hexagons. Hexagonal "
        "cages make up ice Ih, and double diamonds ice Ic. A guest is the solute atoms inside a cage."
    )
    kept = {name: cells for name, cells in shown.items() if any(cells) and (name != "Run" or len(found) > 1)}
    page.sections["cages"] = Section("Cages", text, table=kept)


def _rdf_sheet(structure: Structure) -> Table:
    curves = {f"g_{pair}": curve for pair, curve in structure.rdf.items()}
    curves |= {f"n_{pair}": curve for pair, curve in structure.coordination.items()}
    return {"r": structure.r} | {name: curve.value for name, curve in curves.items()} | with_errors(curves)


def _pair_figure(found: Mapping[str, Structure], running: bool) -> Figure:
    pairs = list(dict.fromkeys(pair for own in found.values() for pair in own.rdf))
    figure, panels = journal_panels(len(pairs), len(found))
    for panel, pair in zip(panels, pairs, strict=True):
        for place, own in enumerate(found.values()):
            if pair in own.rdf and running:
                draw_curve(panel, own.r + own.r[0], own.coordination[pair], place)
            elif pair in own.rdf:
                draw_curve(panel, own.r, own.rdf[pair], place)
        name = literal(pair.replace("_", "–") if "_" in pair else "–".join(pair))
        panel.set(
            xlabel="$r$ (Å)",
            ylabel=f"${'n' if running else 'g'}(r)$",
        )
        panel.set_title(name + " of water" * ("_" in pair), size=9)
        if running:
            panel.set(xlim=(0, 6), ylim=(0, 24))
        else:
            panel.axhline(1, color=COLOURS[-1], linewidth=0.6, zorder=0)
            panel.set(xlim=(0, None), ylim=(0, None))
    add_legend(figure, list(found))
    return figure
