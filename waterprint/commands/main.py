"""The `waterprint` command. A subcommand's module is imported only when it runs."""

import sys

from cyclopts import App

from .. import __version__
from ..errors import WaterprintError

# Name, function, and the line that --help shows.
COMMANDS = [
    ("demo", "postproc.demo:demo", "Simulate water for a few minutes, and report on it."),
    (
        "simulate",
        "plugin.simulation.command:simulate",
        "Run a water model as bulk, slab or ice, or find its melting point.",
    ),
    ("run", "plugin.commands:run", "Run a LAMMPS script with the plugin loaded."),
    ("plugin-path", "plugin.commands:plugin_path", "Build a plugin if need be, and print its path."),
    ("analyze", "analyze:analyze", "Compute descriptors from a stored trajectory."),
    ("info", "commands.info:info", "Summarise a run."),
    ("watch", "commands.watch:watch", "Follow a live run in the terminal."),
    ("repair", "commands.info:repair", "Make a killed run's file readable by other tools."),
    ("export", "commands.export:export", "Write a run as CSV, extended XYZ or a chemiscope file."),
    (
        "imbalance",
        "postproc.information.command:imbalance",
        "Find which descriptors carry the same information.",
    ),
    ("persistence", "postproc.topology.commands:persistence", "Compute a run's persistence images."),
    ("compare", "postproc.topology.commands:compare", "Compare runs by the topology of their networks."),
    ("surface", "postproc.profiles.command:surface", "Profile a run against depth below its surface."),
    ("report", "postproc.report:report", "Write one self-contained HTML page about a run."),
    ("reproduce", "postproc.reproduction.command:reproduce", "Redo both papers, from an empty folder."),
]


def main() -> None:
    app = App(name="waterprint", help="The structure of simulated water.", version=__version__)
    for place, (name, function, summary) in enumerate(COMMANDS):
        app.command(f"waterprint.{function}", name=name, help=summary, sort_key=place)
    try:
        app()
    except WaterprintError as error:
        sys.exit(f"waterprint: error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"waterprint: error: {cause}")
    except MemoryError:
        sys.exit("waterprint: error: out of memory")
