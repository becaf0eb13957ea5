"""Reads the COLVAR of metadynamics.dat, and draws the free energy into free-energy.png."""

import numpy as np
from matplotlib.figure import Figure

TEMPERATURE = 275.0  # K, as in metadynamics.dat
THERMAL = 0.0083144626 * TEMPERATURE  # kJ/mol
FILLING, BLOCKS = 0.2, 4  # the share of the run in which the bias still grows fast, and blocks of the rest

time, aligned, ice, bias, energy = np.loadtxt("COLVAR").T
weights = np.exp((bias - bias.max()) / THERMAL) * (time > FILLING * time[-1])
is_ice, is_liquid = ice > 0.8, ice < 0.05
visits = is_ice[is_ice | is_liquid]
print(f"{np.count_nonzero(visits[:-1] & ~visits[1:])} round trips in {time[-1]:g} ps")


def crossing(own: np.ndarray) -> float:
    """Where the two free energies meet, by Gibbs and Helmholtz. At 1 atm, the enthalpy is the energy."""
    free = -THERMAL * np.log(own[is_liquid].sum() / own[is_ice].sum())
    heat = np.average(energy, weights=own * is_liquid) - np.average(energy, weights=own * is_ice)
    return TEMPERATURE * heat / (heat - free)


blocks = np.array_split(np.flatnonzero(weights), BLOCKS)
each = [crossing(weights * np.isin(np.arange(len(time)), block)) for block in blocks]
print(f"The free energies cross at {crossing(weights):.1f} ± {np.std(each, ddof=1) / np.sqrt(BLOCKS):.1f} K")

figure = Figure((7, 2.5), layout="constrained")
left, right = figure.subplots(1, 2)
left.plot(time / 1000, ice, linewidth=0.4)
left.set(xlabel="Time (ns)", ylabel="Ice fraction (CHILL+)")
shares, edges = np.histogram(aligned, 40, (-0.1, 0.95), weights=weights)
right.plot((edges[1:] + edges[:-1]) / 2, -THERMAL * np.log(np.where(shares, shares, np.nan) / shares.max()))
right.set(xlabel="aligned", ylabel="Free energy (kJ/mol)")
figure.savefig("free-energy.png", dpi=150)
