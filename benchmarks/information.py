"""The Information Imbalance and greedy selection, beside DADApy.

DADApy needs an older NumPy, so it runs in an environment of its own, which `make benchmark` creates.
"""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import waterprint as wp
from waterprint.postproc import fit_weights, imbalance, select_features
from waterprint.postproc.information.descent import SoftImbalance
from waterprint.postproc.information.space import Space

from .frames import liquid
from .measure import Row, best_of

DADAPY = Path(__file__).parent.parent / ".hosts/dadapy/bin/python"
ROUNDS = 20
CHECKED = [2, 10, 20]  # rounds whose value the peer recomputes exactly


def rows() -> Iterator[Row]:
    order, soap = environments()
    for count in (1000, 5000):
        yield both_ways(order[:count], soap[:count, :1470].copy())
        yield selection(soap[:count], order[:count, 0])
    yield weights(order[:4000], soap[:4000, :1470])


def environments() -> tuple[np.ndarray, np.ndarray]:
    """Shaken hard, since near copies of an environment would cut our search for neighbours short."""
    frame = liquid(3)
    moves = np.random.default_rng(1).normal(0, 0.25, (len(frame) // 3, 3)).repeat(3, axis=0)
    frame = frame.moved(frame.positions + moves, frame.cell)
    order = np.column_stack(list(wp.describe(frame).values()))
    soap = wp.Soap(centres="molecule")(frame)
    whole = np.isfinite(order).all(axis=1) & np.isfinite(soap).all(axis=1)
    return order[whole], soap[whole]


def both_ways(order: np.ndarray, soap: np.ndarray) -> Row:
    seconds, memory, ours = best_of(lambda: [imbalance(order, soap), imbalance(soap, order)])
    theirs = ask_peer("both_ways", a=order, b=soap)
    require_agreement(ours, theirs["values"])
    size = f"N = {len(order)}, 8 and 1470 columns"
    return Row("Imbalance, both ways", size, "DADApy, maxk = N − 1", seconds, theirs["seconds"], 5, memory)


def selection(soap: np.ndarray, target: np.ndarray) -> Row:
    seconds, memory, ours = best_of(lambda: select_features(soap, target, ROUNDS))
    x = soap / soap.std(axis=0)
    theirs = ask_peer("selection", x=x, target=target, chosen=ours.features, checked=CHECKED)
    require_agreement(ours.imbalances[np.subtract(CHECKED, 1)], theirs["values"])
    note = (
        "DADApy's time is scaled up from three candidates in each round, at its default maxk of 100, which "
        "is inexact. Agreement is checked at maxk = N − 1."
    )
    size = f"N = {len(soap)}, {ROUNDS} of {soap.shape[1]}"
    return Row("Greedy selection", size, "DADApy, n_best = 1", seconds, theirs["seconds"], 400, memory, note)


def weights(order: np.ndarray, soap: np.ndarray) -> Row:
    """Both fit on 2000 rows, and are judged on the others. A step is one gradient over all those rows."""
    x, target = order / order.std(axis=0), soap @ np.linalg.svd(soap[:2000], full_matrices=False)[2][:32].T
    loss = SoftImbalance.of(x[:2000] - x.mean(axis=0), Space(target[:2000]).tabulate())
    seconds, memory, _ = best_of(lambda: loss(np.ones(x.shape[1]), np.arange(2000)))
    fitted = fit_weights(x[:2000], target[:2000], held_out=0)
    theirs = ask_peer("weights", x=x[:2000], target=target[:2000])
    ours, peers = (
        imbalance(x[2000:] * own, target[2000:]) for own in (fitted.weights / fitted.scales, theirs["values"])
    )
    if ours > peers + 0.005:  # about half the standard error of either
        raise AssertionError(f"the held-out Δ is {ours}, and DADApy's {peers}")
    note = f"the held-out Δ is {ours:.4f}, and {peers:.4f} with DADApy's weights after 30 steps."
    size = "N = 2000, 8 columns"
    return Row("A step of fitting weights", size, "DADApy", seconds, theirs["seconds"], 30, memory, note)


def ask_peer(job: str, **arrays: Any) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "arrays.npz", **arrays)
        command = [DADAPY, "-I", Path(__file__).with_name("information_peer.py"), job, path]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def require_agreement(ours: Any, theirs: Any) -> None:
    """Among millions of distances, a few tie by chance, and only we give those their mid-rank."""
    if not np.allclose(ours, theirs, rtol=0, atol=2e-6):
        raise AssertionError(f"the imbalances {ours} differ from DADApy's {theirs}")
