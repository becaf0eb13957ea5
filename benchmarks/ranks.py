"""What one MPI rank does in a frame, and from that a model of a million molecules on a thousand ranks."""

import json
import pickle
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from waterprint.descriptors.sharing import Halo, shared_values, summaries
from waterprint.parallel.ranks import Ranks
from waterprint.store.plan import Plan
from waterprint.system.domains import Domain, Part
from waterprint.system.roles import Roles

from .frames import liquid
from .lammps_jobs import run_water
from .measure import Row, best_of
from .memory import Memory
from .monitoring import NO_FORCES

COPIES, COUNTS = 14, (1, 2, 8, 27)
MOLECULES = 216 * COPIES**3
SHARING_CORES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
# Assumed, not measured: bytes a second into the writer, and the latency of all a frame's collectives.
BANDWIDTH, LATENCY = 10e9, 2e-3


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        costs = {count: costs_on(Path(name), count) for count in COUNTS}
        job = run_water(Path(name), "tip4p-2005", 2, "fix move all nvt temp 300 300 100\nrun 200")
    (alone,) = costs[1]
    for count in COUNTS[1:]:
        writer, *others = costs[count]
        most = {key: max(own[key] for own in others) for key in writer}
        if count == 8 and most["megabytes"] > 0.3 * alone["megabytes"]:
            raise AssertionError(
                f"one of 8 ranks adds {most['megabytes']:.0f} of {alone['megabytes']:.0f} MB"
            )
        note = (
            f"it sends {most['sent'] / 1e6:.1f} MB. The writer takes {writer['seconds']:.2f} s, then "
            f"{writer['writing']:.2f} s to write, and adds {writer['megabytes']:.0f} MB. "
            f"One rank alone adds {alone['megabytes']:.0f} MB."
        )
        times, memory = (most["seconds"], alone["seconds"]), Memory(most["megabytes"], True)
        yield Row(
            f"One of {count} ranks", f"{MOLECULES} molecules", "one alone", *times, count / 2.4, memory, note
        )
    yield modelled(costs[COUNTS[-1]], job.loops[0] / 200 / 1728)


def costs_on(folder: Path, count: int) -> list[dict[str, float]]:
    shutil.copy(Path(__file__).with_name("rank_probe.py"), folder / "sitecustomize.py")
    script = f"{NO_FORCES}run 0\nfix wp all waterprint 1 file run.h5md\nrun 0 post no\nrun 1 post no"
    run_water(folder, "tip4p-2005", COPIES, script, ranks=count, PYTHONPATH=str(folder), **SHARING_CORES)
    return [json.loads((folder / f"rank{rank}.json").read_text()) for rank in range(count)]


class Thousand(Ranks):
    """Unpacks as many messages as one of a thousand ranks has to."""

    size = 1000

    def gather(self, value: object) -> list[object]:
        packed = pickle.dumps(value)
        return [pickle.loads(packed) for _ in range(self.size)]


def modelled(costs: list[dict[str, float]], step_seconds: float) -> Row:
    """One rank's share and halo are cut from the real frame, and timed."""
    frame, plan, halo = liquid(17).rounded(), Plan.of(None, {}).fitted(False), Halo()
    every = np.arange(len(frame.water), dtype=np.intc)
    roles, choices = Roles.of(frame, every), plan.choices or ()

    class Received(Domain):
        def part(self, width: float | None) -> Part | None:
            if width not in cut:
                cut[width] = super().part(width).places
            places, (rows, box) = cut[width], self._share
            self.ranks.gather(len(places)), self.ranks.gather(box.tobytes())
            return Part.of(roles, places, frame.positions[places], frame.water.oxygens[rows], frame, box)

    cut, domain = {}, Received(frame, every, Thousand())
    for _ in range(2):  # settles the halo's width, and cuts that
        shared_values(domain, choices, plan.settings, halo)
    own, memory, _ = best_of(
        lambda: summaries(choices, shared_values(domain, choices, plan.settings, halo)[0], domain.ranks)
    )
    scale = len(every) / MOLECULES
    transfer = sum(cost["sent"] for cost in costs) * scale / BANDWIDTH + LATENCY
    rest, writing = 100 * step_seconds * len(every) / 1000, costs[0]["writing"] * scale
    note = (
        f"a rank takes {own * 1e3:.1f} ms, the transfers {transfer * 1e3:.1f} ms, and the writing "
        f"{writing:.2f} s. Without `background yes`, that adds {(own + transfer + writing) / rest:.0%}."
    )
    ours, size = own + transfer + max(writing - rest, 0), f"{len(every)} molecules"
    return Row("1000 ranks, modelled", size, "100 steps of TIP4P/2005", ours, rest, 25, memory, note)
