"""The simulations behind the models that ship. A run's label is the lattice that it started from."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..jobs import Job

STACKED = "Isd"  # layers of Ih and Ic in no order, where the lattice labels each molecule
# GenIce's name for each lattice, and the cells along each axis that give some 300 molecules.
LATTICES = {
    "Ih": ("1h", 3, 3, 2),
    "Ic": ("1c", 3, 3, 4),
    "II": ("2", 3, 3, 3),
    "III": ("3", 3, 3, 3),
    "V": ("5", 2, 3, 2),
    "VI": ("6", 3, 3, 3),
    "VII": ("7", 3, 3, 2),
    "sI": ("CS1", 2, 2, 2),
    "sII": ("CS2", 2, 1, 1),
    STACKED: ("one[hchhhcchcchc]", 2, 1, 1),
    "IV": ("4", 2, 1, 1),
    "XII": ("12", 2, 2, 3),
    "XVII": ("17", 3, 2, 4),
    "0": ("0", 3, 3, 2),
    "XIV": ("14", 2, 2, 6),
    "sH": ("sH", 2, 2, 1),
}
States = dict[str, list[tuple[int, int]]]  # by phase: temperatures in K, with pressures in atm
TRAINING: dict[str, States] = {
    "tip4p-ice": {
        "liquid": [(260, 1), (300, 8000), (370, 1)],
        "Ih": [(100, 1), (270, 1)],
        "Ic": [(100, 1), (270, 1)],
        STACKED: [(130, 1), (265, 1)],
        "II": [(100, 2500), (245, 4000)],
        "III": [(150, 2000), (255, 3000)],
        "V": [(130, 4000), (265, 5500)],
        "VI": [(130, 9000), (290, 14000)],
        "VII": [(130, 40000), (320, 70000)],
        "sI": [(100, 1), (275, 300)],
        "sII": [(100, 1), (275, 300)],
        "sH": [(110, 1), (260, 300)],  # as "unknown", or it would pass for sII
    },
    "spce": {
        "liquid": [(235, 1), (260, 4000), (330, 16000)],
        "Ih": [(200, 2000)],
        "Ic": [(200, 2000)],
        "II": [(215, 6000)],
        "III": [(190, 3500)],
        "V": [(190, 7500)],
        "VI": [(230, 20000)],
        "VII": [(260, 95000)],
        "sI": [(220, 1000)],
        "sII": [(220, 1000)],
    },
    "opc": {
        "liquid": [(290, 1)],
        "Ih": [(235, 1)],
        "Ic": [(235, 1)],
        "II": [(190, 3000)],
        "III": [(230, 2500)],
        "V": [(235, 5000)],
        "VI": [(250, 11000)],
        "VII": [(230, 55000)],
        "sI": [(235, 1)],
        "sII": [(235, 1)],
    },
    "mw": {
        "liquid": [(225, 1), (265, 1), (330, 1)],
        "Ih": [(180, 1), (275, 1)],
        "Ic": [(180, 1), (275, 1)],
        STACKED: [(190, 1), (270, 1)],
        "sI": [(180, 1), (255, 1)],
        "sII": [(180, 1), (255, 1)],
        "sH": [(180, 1), (250, 1)],
    },
}
HELD_OUT: dict[str, States] = {
    "tip4p-ew": {
        "liquid": [(250, 1), (310, 1), (280, 5000)],
        "Ih": [(170, 1), (245, 1)],
        "Ic": [(170, 1), (245, 1)],
        STACKED: [(240, 1)],
        "II": [(160, 3500), (225, 3500)],
        "III": [(175, 2800), (240, 2800)],
        "V": [(170, 5000), (240, 5000)],
        "VI": [(175, 10000), (270, 12000)],
        "VII": [(180, 60000), (300, 70000)],
        "sI": [(170, 1), (250, 100)],
        "sII": [(170, 1), (250, 100)],
        "IV": [(200, 6000)],
        "XII": [(220, 6000)],
        "XVII": [(150, 1)],
        "0": [(180, 1)],
        "XIV": [(120, 8000)],
        "sH": [(220, 1)],
    }
}


@dataclass(frozen=True)
class Sample:
    phase: str
    model: str
    temperature: int
    pressure: int

    @property
    def lattice(self) -> Path:
        """Each run has its own arrangement of the protons."""
        return Path("lattices", f"{self.phase}-{self.temperature}.gro")

    @property
    def job(self) -> Job:
        # A crystal only has to warm up, while a liquid has to forget the lattice that it starts on.
        times = (40, 20, 2) if self.model == "mw" else (8, 4, 0.4) if self.phase == "liquid" else (1, 2, 0.2)
        options = dict(zip(("equilibration", "duration", "interval"), times, strict=True))
        options |= {"model": self.model, "temperature": self.temperature, "pressure": self.pressure}  # type: ignore[dict-item]
        words: list[object] = [
            "simulate",
            "--resume",
            *(word for key in options for word in (f"--{key}", options[key])),
        ]
        words += ["-n", 216] if self.phase == "liquid" else ["--system", "ice", "--structure", self.lattice]
        words += ["--descriptors", "q_tet", "--set", "soap_sample=none"]
        name = f"runs/{self.phase}-{self.model}-{self.temperature}"
        return Job(name, words, seconds=30 if self.phase == "liquid" else 12)


def samples(table: dict[str, States]) -> list[Sample]:
    return [
        Sample(phase, model, *state)
        for model, phases in table.items()
        for phase, states in phases.items()
        for state in states
    ]


def make_lattice(sample: Sample, folder: Path, genice: Path) -> None:
    path = folder / sample.lattice
    if sample.phase in LATTICES and not path.exists():
        name, *cells = LATTICES[sample.phase]
        words = [genice, name, "--quiet", "--seed", sample.temperature, "--rep", *cells]
        made = subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True)
        path.parent.mkdir(exist_ok=True)
        path.write_text(made.stdout.partition("\n#")[0] + "\n")  # comments follow the cell
