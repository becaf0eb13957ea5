"""What a run computes and stores, and the keywords that choose it in every interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from os.path import abspath
from typing import Any

from ..bounds import bounded, check_bounds
from ..descriptors.settings import Settings
from ..descriptors.soap import Soap
from ..descriptors.table import choose
from ..errors import WaterprintError, unknown

ALL = 2**31 - 1  # a sample this large takes every molecule
LARGEST_SOAP_SAMPLE = 2**30  # bytes in a frame


@dataclass(frozen=True)
class Plan:
    descriptors: tuple[str, ...] | None = None  # None for the defaults
    settings: Settings = field(default_factory=lambda: Settings(soap=Soap(centres="molecule")))
    soap_sample: int = bounded(8, 0, ALL, "Molecules whose SOAP vector each frame keeps")
    seed: int = bounded(0, 0, ALL, "Seed of that sample")
    positions: bool = True

    def __post_init__(self) -> None:
        if self.descriptors is not None:
            object.__setattr__(self, "descriptors", tuple(choose(self.descriptors, beads=False)))
        check_bounds(self)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, str], descriptors: Sequence[str] | None = None) -> "Plan":
        """A plan from words as typed, such as {"soap_sigma": "1.0", "positions": "no"}."""
        values = {key: _parse(key, text) for key, text in keywords.items()}
        own = {key: values.pop(key) for key in ("soap_sample", "seed", "positions") if key in values}
        soap = {key.removeprefix("soap_"): values.pop(key) for key in list(values) if key.startswith("soap_")}
        settings = Settings(soap=replace(cls().settings.soap, **soap), **values)
        return cls(None if descriptors is None else tuple(descriptors), settings, **own)

    def keywords(self) -> dict[str, str]:
        """Every choice but the descriptors, as `from_keywords` reads it."""
        values = {setting.name: getattr(self.settings, setting.name) for setting in fields(Settings)}
        values |= {f"soap_{key}": value for key, value in vars(values.pop("soap")).items()}
        values |= {"soap_sample": self.soap_sample, "seed": self.seed}
        values["positions"] = "yes" if self.positions else "no"
        return {key: str(value) for key, value in values.items() if value is not None}

    def fitted(self, beads: bool, molecules: int) -> "Plan":
        """The plan as it applies to one system, with nothing left open."""
        soap = replace(self.settings.soap, centres="O") if beads else self.settings.soap
        sample = min(self.soap_sample, molecules)
        if 4 * sample * soap.size(beads) > LARGEST_SOAP_SAMPLE:
            raise WaterprintError(
                f"SOAP vectors for {sample} molecules would take over 1 GiB a frame: "
                f"set soap_sample to at most {LARGEST_SOAP_SAMPLE // (4 * soap.size(beads))}"
            )
        names = tuple(choose(self.descriptors, beads))
        return replace(
            self, descriptors=names, settings=replace(self.settings, soap=soap), soap_sample=sample
        )


@dataclass(frozen=True)
class Keyword:
    meaning: str
    parse: Callable[[str], Any]
    form: str  # what it takes, for a message


def yes_or_no(text: str) -> bool:
    return {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}[text.lower()]


def _sample(text: str) -> int:
    return {"all": ALL, "none": 0}[text.lower()] if text.isalpha() else int(text)


_FORMS = {str: "a word", int: "a whole number", float: "a number"}
KEYWORDS = {"positions": Keyword("Whether to keep the atoms' positions", yes_or_no, "yes or no")}
for _prefix, _owner in (("", Plan), ("soap_", Soap), ("", Settings)):
    for _setting in fields(_owner):
        if _setting.metadata:
            _kind = type(_setting.metadata.get("bounds", [""])[0])
            KEYWORDS[_prefix + _setting.name] = Keyword(_setting.metadata["meaning"], _kind, _FORMS[_kind])
KEYWORDS["soap_sample"] = replace(KEYWORDS["soap_sample"], parse=_sample, form="a count, all or none")
# The file is read again by workers, and by later analyses that start in other folders.
KEYWORDS["ice_structure"] = replace(KEYWORDS["ice_structure"], parse=abspath)


def _parse(key: str, text: str) -> Any:
    if key not in KEYWORDS:
        raise unknown("keyword", key, KEYWORDS)
    try:
        return KEYWORDS[key].parse(text)
    except (KeyError, ValueError):
        raise WaterprintError(f"{key} takes {KEYWORDS[key].form}, not {text!r}") from None
