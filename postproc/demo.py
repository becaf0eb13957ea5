"""`waterprint demo`: a short simulation, and its report."""

import subprocess
import sys
from itertools import count
from pathlib import Path

from waterprint.bounds import checked
from waterprint.commands.options import Output

from .dynamics.command import dynamics
from .report import write_report

MOLECULES = 512
EQUILIBRATION_SHARE = 1 / 3  # of the recorded time
FRAMES = 150


def demo(*, output: Output = None, duration: float = 30.0) -> None:
    """Simulate TIP4P/2005 water with the plugin, and analyse it: about three minutes on two cores.

    Parameters
    ----------
    output
        A new folder for the run and its report; by default, waterprint-demo.
    duration
        Picoseconds to record.
    """
    checked("the duration", duration, 0.001, 1e6)
    names = (Path("waterprint-demo" + f"-{number}" * (number > 1)) for number in count(1))
    folder = output or next(name for name in names if not name.exists())
    print(f"Simulating {MOLECULES} molecules of TIP4P/2005 water for {duration:g} ps in {folder}", flush=True)
    options = {
        "output": folder,
        "molecules": MOLECULES,
        "equilibration": duration * EQUILIBRATION_SHARE,
        "duration": duration,
        "interval": max(duration / FRAMES, 0.02),
    }
    simulate = [
        sys.executable,
        "-m",
        "waterprint",
        "simulate",
        *(f"--{key}={value}" for key, value in options.items()),
    ]
    if status := subprocess.run(simulate).returncode:
        sys.exit(status)  # it has said why
    print("Comparing the descriptors, and finding the network's rings, loops and lifetimes", flush=True)
    page = write_report(folder / "run.h5md", folder / "report.html")
    dynamics([folder / "run.h5md"], output=folder / "dynamics")
    print(f"Open {page.absolute()}")
