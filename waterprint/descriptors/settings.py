"""The settings of a run, gathered from those that the built-in descriptors declare."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache
from typing import Any

from ..errors import WaterprintError, unknown
from .contract import Loader, Reference, Setting
from .registry import built_in
from .soap import SOAP_SETTINGS, Soap


@cache
def declared_settings() -> dict[str, Setting]:
    """By keyword. SOAP's have the prefix soap_."""
    found = [setting for descriptor in built_in().values() for setting in descriptor.settings]
    return {setting.name: setting for setting in [*found, *SOAP_SETTINGS]}


class Settings:
    """Every length, width and count that descriptors depend on, as attributes that cannot be changed.

    Lengths are in Å and angles in degrees. The keywords are those of `describe`, such as `lsi_cutoff=3.8` or
    `soap=Soap(sigma=1.0)`.
    """

    __slots__ = ("__dict__", "_hash", "_key")
    soap: Soap

    def __init__(self, **values: Any) -> None:
        own = {
            name: found.default for name, found in declared_settings().items() if found not in SOAP_SETTINGS
        }
        self._take(own | {"soap": Soap()}, values, None)

    def changed(self, values: Mapping[str, Any], load: Loader | None = None) -> "Settings":
        """A copy with other values, which may be text. `load` reads the structures that they name."""
        if not values:
            return self
        other = object.__new__(Settings)
        other._take(dict(vars(self)), values, load)
        return other

    def _take(self, own: dict[str, Any], values: Mapping[str, Any], load: Loader | None) -> None:
        own["soap"] = values.get("soap", own["soap"])
        of_soap: dict[str, Any] = {}
        if not isinstance(own["soap"], Soap):
            raise WaterprintError("soap must be a waterprint.Soap")
        for name in values.keys() - {"soap"}:
            if name not in declared_settings():
                raise unknown("setting", name, declared_settings())
            setting = declared_settings()[name]
            (of_soap if setting in SOAP_SETTINGS else own)[name.removeprefix("soap_")] = setting.accepted(
                values[name], load
            )
        own["soap"] = replace(own["soap"], **of_soap)
        vars(self).update(own)
        object.__setattr__(self, "_key", tuple(own.items()))
        object.__setattr__(self, "_hash", hash(self._key))
        for descriptor in set(built_in().values()):
            if descriptor.check:
                descriptor.check(self)

    def keywords(self) -> dict[str, str]:
        """As `changed` reads them, leaving out those that are not set."""
        values = vars(self) | {f"soap_{name}": value for name, value in asdict(self.soap).items()}
        return {name: str(values[name]) for name in declared_settings() if values[name] is not None}

    def references(self) -> list[Reference]:
        return [value for value in vars(self).values() if isinstance(value, Reference)]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no setting {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("settings cannot be changed: make new ones")

    def __reduce__(self) -> Any:
        return _restored, (vars(self),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self._key == other._key

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


@cache
def default_settings() -> Settings:
    return Settings()


def _restored(values: dict[str, Any]) -> Settings:
    return Settings(**values)
