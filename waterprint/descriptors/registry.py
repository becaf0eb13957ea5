"""Finds descriptors: the built-in ones, those of installed packages, and those in a user's file."""

import sys
import traceback
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any, TypeVar
from uuid import uuid4

from ..errors import WaterprintError, unknown
from .contract import FAMILIES, Descriptor

ENTRY_POINTS = "waterprint.descriptors"
Result = TypeVar("Result")


class UnknownDescriptorError(WaterprintError):
    """No descriptor has the name."""


class UserCodeError(WaterprintError):
    """A failure in a user's descriptor. The message has its file and line."""


@cache
def built_in() -> dict[str, Descriptor]:
    """By the name of each column: the default ones in their order, and then the rest."""
    files = iter_modules(import_module(FAMILIES).__path__)
    modules = (import_module(f"{FAMILIES}.{file.name}") for file in files)
    table = _by_column(value for module in modules for value in vars(module).values())
    return dict(sorted(table.items(), key=lambda item: dict(item[1].defaults).get(item[0], len(table))))


def look_up(name: str) -> Descriptor:
    if name in built_in():
        return built_in()[name]
    from importlib.metadata import entry_points

    offered = entry_points(group=ENTRY_POINTS)
    if name not in offered.names:
        error = unknown("descriptor", name, [*built_in(), *sorted(offered.names)])
        raise UnknownDescriptorError(f"{error}. Name one of your own as FILE.py:NAME")
    found = guarded(offered[name].load, f"loading {offered[name].value}", "")
    return _column_of(_by_column([found]), name, offered[name].value)


def look_up_in_file(file: str, name: str) -> Descriptor:
    """This runs the file, so only a word that the user has just given may lead here."""
    path = Path(file).expanduser().absolute()
    if not path.is_file():
        raise WaterprintError(f"there is no file {path} for the descriptor {name}")
    return _column_of(_declared_in(path, path.read_bytes()), name, file)


def file_of(function: Callable[..., Any]) -> str:
    """Code that travels to a worker loses its file's name, but its module's is kept."""
    return function.__globals__.get("__file__", function.__code__.co_filename)


def guarded(call: Callable[[], Result], what: str, file: str) -> Result:
    """Run a user's code. A failure becomes one message, with the last line that ran in their `file`."""
    try:
        return call()
    except UserCodeError:
        raise
    except (Exception, SystemExit) as error:
        places: list[tuple[str, int | None]] = [
            (frame.f_globals.get("__file__", frame.f_code.co_filename), line)
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        cause = str(error) if isinstance(error, WaterprintError) else f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError):
            places, cause = [(error.filename or file, error.lineno)], f"SyntaxError: {error.msg}"
        name, line = [places[-1], *(place for place in places if place[0] == file)][-1]
        raise UserCodeError(f"{what} failed in {name}, line {line}: {' '.join(cause.split())}") from error


@cache
def _declared_in(path: Path, code: bytes) -> dict[str, Descriptor]:
    """The module does not stay in sys.modules, so its functions travel to workers with their code."""
    module = ModuleType(f"waterprint_user_{uuid4().hex}")
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for its own imports, as when it runs as a script
    sys.modules[module.__name__] = module
    try:
        guarded(lambda: exec(compile(code, path, "exec"), vars(module)), "loading descriptors", str(path))
    finally:
        del sys.modules[module.__name__]
    # The whole file is the record, since a descriptor may rest on any of it.
    source = code.decode("utf-8-sig", "replace")
    return {name: found.with_source(source) for name, found in _by_column(vars(module).values()).items()}


def _by_column(values: Iterable[Any]) -> dict[str, Descriptor]:
    return {
        column.name: value for value in values if isinstance(value, Descriptor) for column in value.columns
    }


def _column_of(declared: dict[str, Descriptor], name: str, place: str) -> Descriptor:
    if name not in declared:
        listed = (
            f"It has: {' '.join(declared)}" if declared else "Mark a function with @waterprint.descriptor"
        )
        raise WaterprintError(f"{place} has no descriptor {name!r}. {listed}")
    return declared[name]
