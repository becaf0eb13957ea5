"""Draws and tabulates correlations in time."""

import numpy as np
from matplotlib.figure import Figure

from waterprint.tables import by_column

from ..curves import with_errors
from ..page import Page, Section, Table, over_frames, stacked
from ..plotting import add_legend, draw_curve, journal_panels, literal, symbol_of
from .analysis import EVERYONE, Dynamics

WATER = {
    "hbond_continuous": "Hydrogen bonds, continuous",
    "hbond_intermittent": "Hydrogen bonds, intermittent",
    "oh_c2": "O–H direction, $P_2$",
    "dipole_c1": "Dipole direction, $P_1$",
}
FLOOR = 0.01  # of a correlation's logarithmic axis


def dynamics_page(found: Dynamics) -> Page:
    spacing = f"They are {found.lags[1]:g} ps apart."
    summary = over_frames(found.frames).replace(". ", f". {spacing} ", 1)
    page = Page("dynamics", f"The dynamics of {found.name}", summary, notes=list(found.notes))
    first = next(iter(found.groups.values()))
    page.sheets["correlations"] = _by_group(
        {
            group: {"lag_ps": found.lags}
            | {name: own.value for name, own in group_of.curves.items()}
            | with_errors(group_of.curves)
            for group, group_of in found.groups.items()
        }
    )
    if first.diffusion:
        _add_diffusion(page, found)
    states = {
        f"state{number}_{kind}": f"{state}, {kind}"
        for number, state in enumerate(found.states, 1)
        for kind in ("continuous", "intermittent")
    }
    if first.decay_times:
        _add_times(page, found, states)
    figures = {
        "bonds-and-orientation": (
            "Bonds and orientation",
            {name: title for name, title in WATER.items() if name in first.curves},
            "The intermittent curve is the chance that a hydrogen is bonded to the same acceptor again, and "
            "the continuous one that it has been so in every frame between, which depends on the frames' "
            "spacing. The others are the mean Legendre polynomials of the angle that a direction has turned.",
        ),
        "autocorrelations": (
            "Autocorrelations",
            {f"acf_{column.name}": symbol_of(column) for column in found.descriptors},
            "How much of its deviation from the mean a molecule keeps.",
        ),
        "residence": (
            "Residence",
            {name: literal(title) for name, title in states.items()},
            "The continuous curve is the chance that a molecule has stayed in the state in every frame. The "
            "intermittent one is the chance that it is there again, scaled so that mere chance gives 0.",
        ),
    }
    for stem, (title, panels, text) in figures.items():
        if panels:
            page.sections[stem] = Section(title, text, [_decay_figure(found, panels)])
    return page


def _by_group(sheets: dict[str, Table]) -> Table:
    return stacked(sheets, "group", always=list(sheets) != [EVERYONE])


def _add_diffusion(page: Page, found: Dynamics) -> None:
    figure, (panel,) = journal_panels(1, len(found.groups))
    for place, group in enumerate(found.groups.values()):
        draw_curve(panel, found.lags[1:], group.curves["msd"][1:], place)
    panel.set(xlabel="Lag (ps)", ylabel="Mean squared displacement (Å²)")
    if any((group.curves["msd"].value[1:] > 0).any() for group in found.groups.values()):
        panel.set(xscale="log", yscale="log")
    add_legend(figure, list(found.groups))
    sheets, shown = {}, {}
    for name, group in found.groups.items():
        rows = [(key.removeprefix("msd").strip("_") or "all", own) for key, own in group.diffusion.items()]
        sheets[name] = by_column(
            ("axes", "coefficient_A2_per_ps", "error", "remark"),
            [(axes, own.value, own.error, own.remark) for axes, own in rows],
        )
        shown[name] = by_column(
            ("Axes", "D (Å²/ps)", "Remark"), [(axes, str(own), own.remark) for axes, own in rows]
        )
    page.sheets["diffusion"] = _by_group(sheets)
    text = (
        "The oxygens' mean squared displacement, less the water's drift, and the diffusion coefficient D "
        "from its slope. 1 Å²/ps is 10⁻⁸ m²/s. D is that of this cell: periodic images slow a molecule "
        "down, and no correction is made."
    )
    page.sections["msd"] = Section("Diffusion", " ".join([text, *found.notes]), [figure], _by_group(shown))


def _add_times(page: Page, found: Dynamics, states: dict[str, str]) -> None:
    sheets, shown = {}, {}
    for name, group in found.groups.items():
        rows = []
        for key, decay in group.decay_times.items():
            integral = group.correlation_times[key]
            remarks = [
                decay.remark,
                *[f"integral: {integral.remark}"] * (integral.remark not in ("", decay.remark)),
            ]
            remark = decay.remark if np.isnan(decay.value) else "; ".join(filter(None, remarks))
            rows.append((key, states.get(key, key), decay, integral, remark))
        sheets[name] = by_column(
            (
                "quantity",
                "meaning",
                "decay_time_ps",
                "decay_time_error",
                "integral_ps",
                "integral_error",
                "remark",
            ),
            [(*names, a.value, a.error, b.value, b.error, remark) for *names, a, b, remark in rows],
        )
        shown[name] = by_column(
            ("Correlation", "Falls to 1/e (ps)", "Integral (ps)", "Remark"),
            [(title, str(decay), str(integral), remark) for _, title, decay, integral, remark in rows],
        )
    page.sheets["times"] = _by_group(sheets)
    text = (
        "The two times agree for an exponential. A bond's mean lifetime is the integral of its correlation."
    )
    page.sections["times"] = Section("Time constants", text, table=_by_group(shown))


def _decay_figure(found: Dynamics, titles: dict[str, str]) -> Figure:
    figure, panels = journal_panels(len(titles), len(found.groups), most_columns=2 if len(titles) < 5 else 3)
    for panel, (name, title) in zip(panels, titles.items(), strict=True):
        end = 1
        for place, group in enumerate(found.groups.values()):
            draw_curve(panel, found.lags, group.curves[name], place)
            end = max(end, int(np.argmin(np.append(group.curves[name].value[:-1], 0) > FLOOR)))
        panel.set(xlim=(0, found.lags[end]), ylim=(FLOOR, 1.1))
        panel.set(xlabel="Lag (ps)", ylabel="Correlation", yscale="log")
        panel.set_title(title, size=9)
    add_legend(figure, list(found.groups))
    return figure
