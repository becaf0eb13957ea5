"""The `waterprint` command. A subcommand's module is imported only when it runs."""

import sys
import warnings

from cyclopts import App, Group

from .. import __version__
from ..errors import DamagedError, WaterprintError

# By group: each command's name, its function, and the line that --help shows.
COMMANDS = {
    "Simulating": [
        ("demo", "postproc.demo:demo", "Simulate water for a few minutes, and report on it."),
        (
            "simulate",
            "plugin.simulation.command:simulate",
            "Run a water model as bulk, slab or ice, or find its melting point.",
        ),
        ("run", "plugin.commands:run", "Run a LAMMPS script with the plugin loaded."),
        ("plugin-path", "plugin.commands:plugin_path", "Build a plugin if need be, and print its path."),
    ],
    "A run's file": [
        ("analyze", "analyze:analyze", "Compute descriptors from a stored trajectory."),
        ("info", "commands.info:info", "Summarise a run."),
        ("watch", "commands.watch:watch", "Follow a live run in the terminal."),
        ("repair", "commands.info:repair", "Make a killed or damaged run's file an ordinary one."),
        ("export", "commands.export:export", "Write a run as CSV, extended XYZ or a chemiscope file."),
    ],
    "Analyses": [
        ("report", "postproc.report:report", "Write one self-contained HTML page about a run."),
        ("structure", "postproc.structure.command:structure", "Compute g(r), S(q), angles, rings and cages."),
        (
            "dynamics",
            "postproc.dynamics.command:dynamics",
            "Compute diffusion, lifetimes and residence times.",
        ),
        ("profile", "postproc.profiles.command:profile", "Profile along an axis, a radius or a descriptor."),
        (
            "compare",
            "postproc.comparison.command:compare",
            "Compare runs' means, distributions, g(r) and topology.",
        ),
        (
            "imbalance",
            "postproc.information.command:imbalance",
            "Find which descriptors carry the same information.",
        ),
        (
            "train",
            "postproc.learning.command:train",
            "Train a model that classes molecules, and can be biased.",
        ),
        ("persistence", "postproc.topology.commands:persistence", "Compute a run's persistence images."),
        ("locate", "postproc.topology.commands:locate", "Show where chosen loops or voids lie."),
        ("surface", "postproc.profiles.command:surface", "Profile a run against depth below its surface."),
        ("reproduce", "postproc.reproduction.command:reproduce", "Redo both papers, from an empty folder."),
    ],
}


def _run(app: App) -> None:
    """Damage inside a file shows only when read. The command then starts again, on the intact frames."""
    while True:
        try:
            return app()
        except DamagedError as error:
            if not error.may_retry:
                raise


def main() -> None:
    app = App(name="waterprint", help="The structure of simulated water.", version=__version__)
    for rank, (title, commands) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=rank)
        for place, (name, function, summary) in enumerate(commands):
            shown = None if sys.argv[1:2] == [name] else summary  # the chosen one shows its whole docstring
            app.command(f"waterprint.{function}", name=name, help=shown, group=group, sort_key=place)
    app["--help"].group = app["--version"].group = Group("Options", sort_key=len(COMMANDS))
    warnings.formatwarning = lambda message, *_, **__: f"note: {message}\n"
    try:
        _run(app)
    except WaterprintError as error:
        sys.exit(f"waterprint: error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"waterprint: error: {cause}")
    except MemoryError:
        sys.exit("waterprint: error: out of memory")
