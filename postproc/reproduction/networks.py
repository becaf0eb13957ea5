"""Steinberg, Russo and Frey: water networks compared by their L1-normalised persistence images."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
from pandas import DataFrame, read_csv

from waterprint.uncertainty import mean_with_error

from ..jobs import Job
from ..topology import ImageSeries
from . import runs
from .parts import Claim, Part, listed, plus_minus
from .scales import Scale, Times

MODELS = ("TIP3P", "TIP4P/Ew", "SPC/E", "OPC")
SECONDS_PER_WATER, BYTES_PER_WATER = 3e-5, 45  # of a frame's diagrams
ERRORS = (
    "An accuracy is that of a linear SVM on single frames of held-out blocks of time, with its 95% interval. "
    "Distances are L1, between mean L1NPIs; in brackets is the distance that sampling alone would give."
)


@dataclass(frozen=True)
class Compared:
    """What `waterprint compare` wrote."""

    results: Path
    images: Mapping[str, Path]  # of each run, by its name

    @cached_property
    def distances(self) -> DataFrame:
        """By degree and either order of the runs."""
        table = read_csv(self.results / "distances.csv")
        swapped = {"a": "b", "b": "a", "spread of a": "spread of b", "spread of b": "spread of a"}
        both = table.to_dict("records") + table.rename(columns=swapped).to_dict("records")
        return DataFrame(both).set_index(["degree", "a", "b"]).sort_index()

    def accuracy(self, description: str) -> str:
        row = read_csv(self.results / "scores.csv", index_col="description").loc[description]
        return plus_minus(row["accuracy"], row["error (95%)"]) + f"; chance is {row['chance']:.2f}"

    def recalls(self, description: str) -> str:
        table = read_csv(self.results / "confusion.csv")
        right = table[(table["description"] == description) & (table["run"] == table["assigned to"])]
        return listed({row.run: f"{row.share:.2f}" for row in right.itertuples()})

    def distance(self, degree: int, a: str, b: str) -> float:
        return self.distances.loc[(degree, a, b), "distance"]

    def shown(self, degree: int, a: str, b: str) -> str:
        return f"{self.distance(degree, a, b):.3f} ({self.distances.loc[(degree, a, b), 'noise']:.3f})"

    def spread(self, degree: int, name: str) -> float:
        return self.distances.loc[(degree, name), "spread of a"].iloc[0]

    def centres(self, degree: int) -> DataFrame:
        """Each run's mean on the first two principal components."""
        table = read_csv(self.results / "pca.csv")
        rows = table[(table["description"] == "L1NPI") & (table["degree"] == degree)]
        return rows.groupby("run", sort=False)[["pc1", "pc2"]].mean()


def network_parts(scale: Scale) -> list[Part]:
    sizes = {
        f"{count} molecules": _images(runs.bulk(scale, "TIP3P", count), count, scale.bulk)
        for count in scale.sizes
    }
    models = {
        name: _images(runs.bulk(scale, name, scale.sizes[0]), scale.sizes[0], scale.bulk) for name in MODELS
    }
    series = {
        f"λ = {value}": _images(runs.liquid(scale, value), scale.liquid_beads, scale.liquid)
        for value in scale.lambdas
    }
    of_models = f"{scale.sizes[0]} molecules of each model at 300 K and 1 atm: {_length(scale.bulk)}"
    of_series = f"{scale.liquid_beads} beads at each melting point: {_length(scale.liquid)}"
    return [
        _part(
            "sizes",
            "The size test",
            f"TIP3P at 300 K and 1 atm: {_length(scale.bulk)}",
            sizes,
            _size_claims,
            {"Figures 8 and 9": "confusion", "Figures 10 and 11": "pca"},
        ),
        _part(
            "models",
            "Four atomistic models",
            of_models,
            models,
            _model_claims,
            {"Figures 12 and 13": "confusion", "Figures 14 and 15": "pca", "Figure 16": "images-degree-2"},
        ),
        _part(
            "lambda",
            "The Stillinger–Weber series",
            of_series,
            series,
            _series_claims,
            {"Figures 17 and 18": "pca"},
        ),
        _part(
            "together",
            "Atomistic and Stillinger–Weber together",
            f"{of_models} {of_series}",
            models | series,
            _together_claims,
            {"Figures 19 and 20": "pca"},
        ),
        _part(
            "open",
            "The same with open boundaries",
            f"The paper does not say whether its distances were periodic. Here they are not. {of_models} "
            f"{of_series}",
            models | series,
            _together_claims,
            {"Figures 19 and 20": "pca"},
            options=["--no-periodic"],
        ),
        _part(
            "alpha",
            "Four atomistic models in the alpha complex",
            f"The paper has the Rips complex. {of_models}",
            models,
            _accuracy_claims,
            {"As figures 12 and 13": "confusion", "As figures 14 and 15": "pca"},
            options=["--complex", "alpha"],
        ),
    ]


def _length(times: Times) -> str:
    return f"{runs.frames_in(times)} frames in {times.duration:g} ps, after {times.equilibration:g} ps."


def _images(run: Job, molecules: int, times: Times) -> Job:
    waters = molecules * runs.frames_in(times)
    return Job(
        f"results/{Path(run.output).name}",
        ["persistence", f"{run.output}/run.h5md"],
        seconds=4 + SECONDS_PER_WATER * waters,
        megabytes=1e-6 * BYTES_PER_WATER * waters + 0.02 * runs.frames_in(times),
        needs=[run],
    )


def _part(
    name: str,
    title: str,
    lengths: str,
    images: dict[str, Job],
    claims: Callable[[Compared], Iterator[Claim]],
    figures: dict[str, str],
    options: Sequence[str] = (),
) -> Part:
    """With `options`, the comparison makes its own images from the runs."""
    files = {run: f"{job.output}/images.npz" for run, job in images.items()}
    inputs, seconds, needs = list(files.values()), 3.0 * len(images), list(images.values())
    if options:
        seconds += sum(job.seconds for job in needs) * (6 if "alpha" in options else 1)
        needs = [job.needs[0] for job in needs]
        inputs = [*(f"{job.output}/run.h5md" for job in needs), *options, "--only", "topology"]
    job = Job(f"results/{name}", ["compare", *inputs, "--names", *files], seconds, needs=needs)
    return Part(
        name,
        title,
        f"{lengths} {ERRORS}",
        [job],
        lambda folder: claims(Compared(folder / job.output, {run: folder / files[run] for run in files})),
        lambda folder: {caption: [folder / job.output / f"{stem}.png"] for caption, stem in figures.items()},
    )


def _size_claims(compared: Compared) -> Iterator[Claim]:
    yield Claim(
        "8, 10", "Raw images tell sizes apart, degree 1", "well", compared.accuracy("raw image, degree 1")
    )
    yield Claim(
        "9, 11", "L1NPIs tell sizes apart, degree 1", "about by chance", compared.accuracy("L1NPI, degree 1")
    )


def _accuracy_claims(compared: Compared) -> Iterator[Claim]:
    for degree, figure, paper, recalls in [
        (1, "12", "0.987", "all high"),
        (2, "13", "0.606", "TIP4P/Ew: 0.34; OPC: 0.994"),
    ]:
        description = f"L1NPI, degree {degree}"
        yield Claim(figure, f"Accuracy, degree {degree}", paper, compared.accuracy(description))
        yield Claim(
            figure, f"Accuracy for each model, degree {degree}", recalls, compared.recalls(description)
        )
    for baseline in "RDF", "ring counts":
        yield Claim("", f"Accuracy of the {baseline}", "not tested", compared.accuracy(baseline))


def _model_claims(compared: Compared) -> Iterator[Claim]:
    yield from _accuracy_claims(compared)
    for degree, figure, paper in [
        (1, "14", "TIP4P/Ew and SPC/E are alike, and unlike TIP3P"),
        (2, "15", "only OPC stands apart"),
    ]:
        pairs = sorted(combinations(MODELS, 2), key=lambda pair: compared.distance(degree, *pair))
        ours = listed({f"{a}–{b}": compared.shown(degree, a, b) for a, b in pairs})
        yield Claim(figure, f"Distances, degree {degree}", paper, ours)
    lifetimes = listed({name: _mean_persistence(path) for name, path in compared.images.items()})
    yield Claim("16", "Mean persistence in degree 2, Å, with its standard error", "lowest for OPC", lifetimes)


def _mean_persistence(path: Path) -> str:
    series = ImageSeries.load(path)
    images = series.images(2)
    means = images.reshape(len(images), -1) @ series.settings.pixel_centres(2)["persistence"]
    return plus_minus(means.mean(), mean_with_error(means).rough_error, digits=4)


def _series_claims(compared: Compared) -> Iterator[Claim]:
    first, *_, last = names = list(compared.images)
    for degree, figure, paper in [(1, "17", "large"), (2, "18", "smaller than in degree 1")]:
        steps = np.sign(np.diff(compared.centres(degree)["pc1"]))
        ours = "in order" if abs(steps.sum()) == len(steps) else "not in order"
        yield Claim(figure, f"The runs along the first component, degree {degree}", "in order of λ", ours)
        yield Claim(
            figure,
            f"Distance from {first} to {last}, degree {degree}",
            paper,
            compared.shown(degree, first, last),
        )
        spreads = listed({name: f"{compared.spread(degree, name):.3f}" for name in names})
        yield Claim(figure, f"Frames' distance from their mean, degree {degree}", "falls as λ rises", spreads)


def _together_claims(compared: Compared) -> Iterator[Claim]:
    series = [name for name in compared.images if name not in MODELS]
    for degree, figure, paper in [(1, "19", "λ = 23.15"), (2, "20", "λ = 23.95; for OPC, 23.15")]:
        nearest = {
            model: min(series, key=lambda name: compared.distance(degree, model, name)) for model in MODELS
        }
        ours = listed(
            {model: f"{name}, at {compared.shown(degree, model, name)}" for model, name in nearest.items()}
        )
        yield Claim(figure, f"The nearest λ, degree {degree}", paper, ours)
        centres = compared.centres(degree)
        in_plane = {
            model: ((centres.loc[series] - centres.loc[model]) ** 2).sum(axis=1).idxmin() for model in MODELS
        }
        yield Claim(figure, f"The same on two principal components, degree {degree}", paper, listed(in_plane))
        widest = [
            max(compared.distance(degree, *pair) for pair in combinations(group, 2))
            for group in (MODELS, series)
        ]
        ours = f"{widest[0]:.3f} among the models, {widest[1]:.3f} among the λ"
        yield Claim(figure, f"The largest distance, degree {degree}", "smaller among the models", ours)
    spreads = [np.mean([compared.spread(1, name) for name in group]) for group in (MODELS, series)]
    ours = f"{spreads[0]:.3f} for the models, {spreads[1]:.3f} for the λ"
    yield Claim("19", "Frames' distance from their mean, degree 1", "smaller with more molecules", ours)
