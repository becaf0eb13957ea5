"""python -m benchmarks [TOPIC ...] prints a Markdown table, and fails if a ratio misses its target."""

import os
import sys
from importlib import import_module
from pathlib import Path

from .measure import Row

# Both sides get one thread. This has to come before the libraries load.
os.environ |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "NUMBA", "MDAPY")}
os.environ["OVITO_THREAD_COUNT"] = "1"

TOPICS = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef rows(" in path.read_text())


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.4g} s"


def line_of(row: Row) -> str:
    ratio = f"{row.ratio:.3g}×" if row.ratio < 999 else f"{row.ratio:.0f}×"
    cells = [row.job, row.size, duration(row.ours), row.peer, duration(row.theirs), ratio]
    return f"| {' | '.join([*cells, f'{row.target:.3g}×', str(row.memory)])} |"


def main(topics: list[str]) -> None:
    if not set(topics) <= set(TOPICS):
        sys.exit(f"The topics are: {' '.join(TOPICS)}")
    print("| Job | Size | Ours | Peer | Its time | Ratio | Target | Our memory |\n" + "|---" * 8 + "|")
    rows: list[Row] = []
    failures = []
    for topic in topics:
        try:
            for row in import_module(f"benchmarks.{topic}").rows():
                rows.append(row)
                print(line_of(row), flush=True)
        except AssertionError as error:  # the other topics are still worth their wait
            failures.append(f"{topic}: {error}")
    print("\nMemory is resident, at its peak: with a +, what the call adds; else all of the largest process.")
    for note in dict.fromkeys(f"{row.job}: {row.note}" for row in rows if row.note):
        print(f"\n{note}")
    if short := [f"{row.job} ({row.size})" for row in rows if row.ratio < row.target]:
        failures.append(f"Short of the target: {'; '.join(short)}")
    if failures:
        sys.exit("\n" + "\n".join(failures))


if __name__ == "__main__":
    main(sys.argv[1:] or TOPICS)
