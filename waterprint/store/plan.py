"""What a run computes and stores, and the keywords that choose it in every interface."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..descriptors.choices import Choice, Named, choose
from ..descriptors.contract import Loader, Reference, Setting
from ..descriptors.settings import Settings, declared_settings
from ..errors import WaterprintError, unknown

ALL = 2**31 - 1  # a sample this large takes every molecule
LARGEST_SOAP_SAMPLE = 2**30  # bytes in a frame
STORING = (Setting("soap_sample", 8, 0, ALL), Setting("seed", 0, 0, ALL), Setting("positions", True))
ABOUT = (Setting("title", None), Setting("model", None), Setting("temperature", None, 0.0, 1e6))


def keywords() -> list[str]:
    return [*declared_settings(), *(setting.name for setting in (*STORING, *ABOUT))]


@dataclass(frozen=True)
class Plan:
    choices: tuple[Choice, ...] | None = None  # None for the defaults
    settings: Settings = field(default_factory=lambda: Settings(soap_centres="molecule"))
    soap_sample: int = 8  # molecules whose SOAP vector each frame keeps
    seed: int = 0  # of that sample
    positions: bool = True
    about: Mapping[str, Any] = field(default_factory=dict)  # what was simulated

    @classmethod
    def of(
        cls,
        descriptors: Iterable[Named] | None = None,
        given: Mapping[str, Any] = {},
        load: Loader | None = None,
    ) -> "Plan":
        """From keywords that may be text, such as {"soap_sigma": "1.0", "positions": "no"}."""
        values = dict(given)
        for key in values.keys() - {*keywords(), "soap"}:
            raise unknown("keyword", key, keywords())
        if isinstance(sample := values.get("soap_sample"), str) and not sample.lstrip("-").isdecimal():
            if sample.lower() not in ("all", "none"):
                raise WaterprintError(f"soap_sample takes a count, all or none, not {sample!r}")
            values["soap_sample"] = ALL if sample.lower() == "all" else 0
        own, about = (
            {
                setting.name: setting.accepted(values.pop(setting.name))
                for setting in kind
                if setting.name in values
            }
            for kind in (STORING, ABOUT)
        )
        choices = None if descriptors is None else tuple(choose(descriptors, load=load))
        about = {
            name: value if name == "temperature" else str(value) for name, value in about.items() if value
        }
        return cls(choices, cls().settings.changed(values, load), about=about, **own)

    def fitted(self, beads: bool) -> "Plan":
        """The plan as it applies to one kind of water, with nothing left open and every structure loaded."""
        settings = self.settings.changed({"soap_centres": "O"}) if beads else self.settings
        plan = replace(self, choices=tuple(choose(self.choices, beads)), settings=settings)
        for reference in plan.references():
            _ = reference.digest
        return plan

    def sample_size(self, molecules: int, beads: bool) -> int:
        sample, row_bytes = min(self.soap_sample, molecules), 4 * self.settings.soap.size(beads)
        if sample * row_bytes > LARGEST_SOAP_SAMPLE:
            raise WaterprintError(
                f"SOAP vectors for {sample} molecules would take over 1 GiB a frame: "
                f"set soap_sample to at most {LARGEST_SOAP_SAMPLE // row_bytes}"
            )
        return sample

    def references(self) -> list[Reference]:
        own = (reference for choice in self.choices or () for reference in choice.references())
        return [*self.settings.references(), *own]
