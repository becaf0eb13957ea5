"""Reads the words that name descriptors: q6, q6:q_neighbours=16, wide=q6:q_neighbours=16, mine.py:d7."""

import re
from base64 import b64decode
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from ..errors import WaterprintError, unknown
from ..system.neighbours import shell_radius
from .columns import RESERVED, Column, class_numbers
from .contract import Descriptor, Loader, Reference, Setting
from .learned import PARTS, classes_setting, model_descriptors
from .registry import built_in, look_up, look_up_in_file
from .settings import Settings, declared_settings

WORD = re.compile(r"(?:(?P<alias>\w+)=)?(?:(?P<file>.+?\.py):)?(?P<name>\w+)(?P<changes>(?::\w+=[^:]+)*)")
MODEL_WORD = re.compile(
    r"(?:(?P<alias>\w+)=)?(?P<file>.+?\.npz)(?::(?P<part>\w+))??(?P<changes>(?::\w+=[^:]+)*)"
)
Changes = tuple[tuple[str, Any], ...]
AVERAGE = Setting("average", 0, 1, 100)  # any descriptor takes it


@dataclass(frozen=True, eq=False)
class Choice:
    """One column of a descriptor, perhaps at settings of its own, under the name that its values take."""

    name: str
    descriptor: Descriptor
    declared: Column
    changes: Changes = ()  # to the run's settings
    parameters: Changes = ()
    average: int = 0  # the nearest neighbours that each value is averaged with
    counted: str = ""  # the classes whose share is the frame's value, such as Ih+Ic

    @cached_property
    def column(self) -> Column:
        """As a file records it."""
        changed = [f"{name}={value}" for name, value in (*self.changes, *self.parameters)]
        changed += [f"{AVERAGE.name}={self.average}"] * bool(self.average)
        changed += [f"of={self.counted}"] * bool(self.counted)
        stem = self.declared.name if self.descriptor.is_built_in else self.declared.recipe
        recipe = stem and ":".join([stem, *changed])
        meaning = self.declared.meaning + f" ({', '.join(changed)})" * bool(changed)
        column = replace(self.declared, name=self.name, meaning=meaning.strip(), recipe=recipe)
        return replace(column, symbol="", classes=(), summary="mean", counted=()) if self.average else column

    @property
    def keywords(self) -> dict[str, Any]:
        """What the descriptor's function takes after the environment."""
        return {own.name: own.default for own in self.descriptor.parameters} | dict(self.parameters)

    @property
    def has_gradient(self) -> bool:
        is_smooth = self.declared.summary in ("mean", "sum") and not self.average
        return is_smooth and self.descriptor.has_gradient(self.declared.name)

    def reach(self, settings: Settings) -> float | None:
        """How far it looks from a water, in Å, where neighbours lie as near as in the liquid."""
        own, reach = self.applied_to(settings), self.descriptor.reach
        if (length := reach(own) if callable(reach) else reach) is None:
            return None
        length += shell_radius(self.average) if self.average else 0
        return max(length, own.ice_cutoff * self.descriptor.is_cluster)

    def references(self) -> list[Reference]:
        return [value for _, value in self.changes if isinstance(value, Reference)]

    def applied_to(self, settings: Settings) -> Settings:
        return _changed(settings, self.changes) if self.changes else settings


@lru_cache(maxsize=256)
def _changed(settings: Settings, changes: Changes) -> Settings:
    return settings.changed(dict(changes))


Named = str | Descriptor | Choice


def choose(
    words: Named | Iterable[Named] | None, beads: bool = False, load: Loader | None = None
) -> list[Choice]:
    """The columns that the words name, or else the default ones that this kind of water has."""
    if words is None:
        usual = (_plain(name) for name, found in built_in().items() if name in dict(found.defaults))
        return [choice for choice in usual if not (beads and _needs_hydrogens(choice))]
    listed = [words] if isinstance(words, Named) else words
    chosen = [choice for word in listed for choice in _choices_of(word, load)]
    names = [choice.name for choice in chosen]
    for choice in chosen:
        if beads and _needs_hydrogens(choice):
            raise WaterprintError(f"{choice.name} needs hydrogens, and this water is beads with no hydrogens")
        if names.count(choice.name) > 1:
            raise WaterprintError(f"{choice.name} is asked for more than once")
    return chosen


def stored_choice(column: Column, load: Loader | None) -> Choice | None:
    """How to compute a file's column again, if that takes no more than a built-in descriptor or a model."""
    if column.source and (word := MODEL_WORD.fullmatch(column.recipe)):
        return replace(_model_choices(word, b64decode(column.source))[0], name=column.name)
    word = WORD.fullmatch(column.recipe)
    if not word or word["file"] or word["name"] not in built_in():
        return None
    return replace(_choices_of(column.recipe, load)[0], name=column.name)


def listing() -> str:
    """A line for each built-in descriptor, for help texts."""
    columns = [_plain(name).column for name in built_in()]
    return "\n".join(f"{own.name if own.classes else own.label:<22}{own.meaning}" for own in columns)


def _needs_hydrogens(choice: Choice) -> bool:
    return choice.declared.name in choice.descriptor.needs_hydrogens


@cache
def _plain(name: str) -> Choice:
    return _choice(built_in()[name], name, None, "", None)


def _choices_of(word: Named, load: Loader | None) -> list[Choice]:
    if isinstance(word, Choice):
        return [word]
    if isinstance(word, Descriptor):
        return [_choice(word, column.name, None, "", None) for column in word.columns]
    if not isinstance(word, str):
        name = getattr(word, "__name__", word)
        raise WaterprintError(f"{name} is no descriptor: give a name, or mark it with @waterprint.descriptor")
    if word in built_in():
        return [_plain(word)]
    if parts := MODEL_WORD.fullmatch(word):
        if not (path := Path(parts["file"]).expanduser()).is_file():
            raise WaterprintError(f"there is no model {path.absolute()}")
        return _model_choices(parts, path.read_bytes())
    if not (parts := WORD.fullmatch(word)):
        raise WaterprintError(
            f"cannot read the descriptor {word!r}: write it as in q6, q6:q_neighbours=16 or mine.py:d7"
        )
    name = parts["name"]
    found = look_up_in_file(parts["file"], name) if parts["file"] else look_up(name)
    return [_choice(found, name, parts["alias"], parts["changes"], load)]


def _model_choices(word: re.Match[str], content: bytes) -> list[Choice]:
    """The file's name alone gives the class and the score."""
    if word["part"] not in (None, *PARTS):
        raise unknown("output", word["part"], PARTS)
    file, alias = Path(word["file"]), word["alias"]
    stem = re.sub(r"\W", "_", file.stem, flags=re.ASCII)
    if stem in built_in() or stem in RESERVED or not stem[:1].isalpha():
        stem = f"model_{stem}"
    found = model_descriptors(content, file.name, stem)
    aliases = {word["part"]: alias} if word["part"] else {"class": alias, "score": alias and f"{alias}_score"}
    return [
        _choice(found[part], found[part].columns[0].name, own, word["changes"], None)
        for part, own in aliases.items()
    ]


def _choice(found: Descriptor, name: str, alias: str | None, typed: str, load: Loader | None) -> Choice:
    own = {setting.name: setting for setting in found.parameters}
    # A user's descriptor does not declare which of the run's settings it reads.
    shared = (
        {setting.name: setting for setting in found.settings} if found.is_built_in else declared_settings()
    )
    declared = next(column for column in found.columns if column.name == name)
    general = [AVERAGE, *[classes_setting(declared.classes, "")] * bool(declared.classes)]
    values, known = {}, {setting.name: setting for setting in general} | shared | own
    for key, text in re.findall(r":(\w+)=([^:]+)", typed):
        if key not in known:
            raise WaterprintError(f"in {name}: {unknown('setting', key, known)}")
        values[key] = known[key].accepted(text, load)
    average = 0 if AVERAGE.name in own else values.pop(AVERAGE.name, 0)
    suffixes = [*map(_as_suffix, values.values()), *[f"average{average}"] * bool(average)]
    if counted := "" if "of" in own else values.pop("of", ""):
        declared = replace(declared, summary="share", counted=class_numbers(declared.classes, counted))
    if average and (found.compare or not declared.can_be_averaged):
        raise WaterprintError(f"{name} is a label, a largest value or a change, so it cannot be averaged")
    choice = Choice(
        alias or "_".join([name, *suffixes]),
        found,
        declared,
        tuple((key, value) for key, value in values.items() if key not in own),
        tuple((key, value) for key, value in values.items() if key in own),
        average,
        counted,
    )
    if choice.name in built_in() and not (found.is_built_in and choice.name == name and not typed):
        raise WaterprintError(
            f"{choice.name} is a built-in descriptor's name: give it another, by putting NEW_NAME= in front"
        )
    _ = choice.column  # refuses a name that a file cannot hold
    return choice


def _as_suffix(value: Any) -> str:
    """16 gives 16, and 3.8 gives 3p8."""
    if isinstance(value, Reference):
        value = Path(value).stem
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return re.sub(r"\W", "", text.replace(".", "p").replace("-", "m").replace("+", "_"), flags=re.ASCII)
