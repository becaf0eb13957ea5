"""Tabulates how well a model does."""

from typing import TYPE_CHECKING

import numpy as np

from ..page import Page, Section, Table

if TYPE_CHECKING:
    from .training import Training


def training_page(training: "Training") -> Page:
    classes, counts = training.model.classes, list(training.examples.values())
    if np.isnan(training.accuracy):
        summary = "The runs have too few frames to hold some out, so the accuracy is not known."
        return Page("training", "A trained model", summary)
    sheet: Table = {"true class": list(classes[1:]), "all molecules": counts} | dict(
        zip(classes, training.confusion.T, strict=True)
    )
    shown = sheet | {name: [f"{share:.1%}" for share in sheet[name]] for name in classes}
    text = "Each row shows what the held-out molecules of one class were called."
    summary = f"Accuracy on held-out blocks of time: {training.accuracy:.1%}."
    return Page(
        "training",
        "A trained model",
        summary,
        {"confusion": Section("Confusion", text, table=shown)},
        {"confusion": sheet},
    )
