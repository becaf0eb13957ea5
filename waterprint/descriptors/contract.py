"""What a descriptor declares. The built-in ones and a user's declare it in the same way."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from importlib import import_module
from os import PathLike, fspath
from os.path import abspath
from typing import Any

import numpy as np

from ..bounds import checked
from ..errors import WaterprintError
from ..system.frame import Frame
from .columns import Column

FAMILIES = f"{__package__}.families"  # every module there adds built-in descriptors
Loader = Callable[[str], Frame]
FLAGS = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}
# How text becomes a value of each type, and what to call that in a message.
FORMS: dict[type, tuple[Callable[[str], Any], str]] = {
    int: (int, "a whole number"),
    float: (float, "a number"),
    bool: (lambda text: FLAGS[text.lower()], "yes or no"),
}


class Reference(str):
    """The path of a structure that a setting names. `load` reads it when it is first needed."""

    load: Loader | None = None

    @classmethod
    def at(cls, path: str | PathLike[str], load: Loader | None) -> "Reference":
        reference = cls(abspath(path))  # noqa: PTH100
        reference.load = load
        return reference

    @cached_property
    def frame(self) -> Frame:
        """The structure's water alone."""
        if self.load is None:
            raise WaterprintError(f"the structure {self} was not loaded")
        return self.load(str(self))

    @cached_property
    def digest(self) -> str:
        frame = self.frame
        parts = frame.positions, frame.cell, frame.pbc, np.asarray(frame.elements, "U2")
        return sha256(b"".join(part.tobytes() for part in parts)).hexdigest()


@dataclass(frozen=True)
class Setting:
    """A keyword that a descriptor depends on. A number lies from `low` to `high`, if those are given."""

    name: str
    default: Any
    low: float | None = None
    high: float | None = None
    meaning: str = ""
    is_structure: bool = False
    parse: Callable[[str], Any] | None = None  # checks a word, and gives its value

    def accepted(self, value: Any, load: Loader | None = None) -> Any:
        """A checked value, from one that is given in Python or typed as text."""
        if value is None and self.default is None:
            return None
        if self.is_structure:
            return value if isinstance(value, Reference) and value.load else Reference.at(fspath(value), load)
        if self.parse:
            return self.parse(str(value))
        kind = type(self.default if self.low is None else self.low)
        if isinstance(value, str) and kind in FORMS:
            parse, form = FORMS[kind]
            try:
                value = parse(value)
            except (KeyError, ValueError):
                raise WaterprintError(f"{self.name} takes {form}, not {value!r}") from None
        return (
            value if self.low is None or self.high is None else checked(self.name, value, self.low, self.high)
        )


@dataclass(frozen=True, eq=False)
class Descriptor:
    """A function that gives one column of values for the waters of an `Environment`, or several at once.

    Attributes
    ----------
    compute
        Takes the environment. With several columns, it returns those in `env.wanted` by name.
    settings
        The run's settings that it reads from `env.settings`. `parameters` are its own, passed as keywords.
    reach
        How far it looks from a water, in Å, or a function of the settings that says so. It may then be
        given any subset of the waters. A search for the nearest goes farther where it must. With None, it
        gets all the waters of the frame, in order.
    differentiable
        The columns whose gradients `compute` adds to `env.gradients` as it goes.
    adjoints
        Else the chain rule, as `pull_back` describes it.
    compare
        For a descriptor of change: takes what `compute` gave for the last frame, and for this one.
    is_cluster
        `compute` then flags the members of clusters, and the values are the sizes of those, joined within
        `ice_cutoff`. The reach is that of the flags.
    at_points
        For a distance that any point has: gives it, from the environment and points in the rotated frame. A
        profile then measures the volume of each bin, and so the density.
    defaults
        The place of each column that is computed by default, in that list.
    check
        Takes a run's settings, and raises an error if they do not go together.
    """

    columns: tuple[Column, ...]
    compute: Callable[..., Any]
    settings: tuple[Setting, ...] = ()
    parameters: tuple[Setting, ...] = ()
    reach: float | Callable[[Any], float] | None = None
    needs_hydrogens: tuple[str, ...] = ()  # by column
    needs_solutes: bool = False
    differentiable: tuple[str, ...] = ()
    adjoints: Callable[..., Mapping[Any, Any]] | None = None
    compare: Callable[[Any, Any], Any] | None = None
    is_cluster: bool = False
    at_points: Callable[[Any, Any], Any] | None = None
    defaults: tuple[tuple[str, int], ...] = ()
    check: Callable[[Any], object] | None = None

    def pull_back(self, function: Callable[..., Mapping[Any, Any]]) -> Callable[..., Mapping[Any, Any]]:
        """A decorator that gives this descriptor a gradient, so that PLUMED can bias it.

        `function(env, weights)` returns the derivatives of Σ weights × values with respect to what the
        values were computed from. The keys are descriptors that have gradients, "smooth_soap", or the result
        of `env.nearest` or `env.within`, which stands for its vectors.

        Examples
        --------
        >>> @wp.descriptor
        ... def crowding(env):
        ...     return env["cn"] ** 2
        >>> @crowding.pull_back
        ... def _(env, weights):
        ...     return {"cn": 2 * env["cn"] * weights}
        """
        object.__setattr__(self, "adjoints", function)
        return function

    @cached_property
    def is_built_in(self) -> bool:
        return _is_built_in(self.compute)

    @cached_property
    def uses_soap(self) -> bool:
        return any(setting.name.startswith("soap_") for setting in self.settings)

    def has_gradient(self, name: str) -> bool:
        return name in self.differentiable or self.adjoints is not None

    def with_source(self, source: str) -> "Descriptor":
        record = {"source": source, "source_hash": sha256(source.encode(errors="replace")).hexdigest()}
        return replace(self, columns=tuple(replace(column, **record) for column in self.columns))  # type: ignore[arg-type]

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A built-in one travels to a worker by name, and a user's with its code."""
        if self.is_built_in:
            return _imported, (self.compute.__module__, self.compute.__name__)
        return super().__reduce_ex__(protocol)


def family(
    *columns: Column, defaults: Mapping[str, int] | None = None, **traits: Any
) -> Callable[[Callable[..., Any]], Descriptor]:
    """A decorator for a function that computes several columns at once. `Descriptor` lists the traits."""

    def declare(function: Callable[..., Any]) -> Descriptor:
        taken = list(inspect.signature(function).parameters.values())
        others = taken[1:]
        if not taken or any(other.default is inspect.Parameter.empty for other in others):
            raise WaterprintError(
                f"{function.__name__} must take the environment, and beyond that only settings with defaults"
            )
        parameters = tuple(
            own.default if isinstance(own.default, Setting) else Setting(own.name, own.default)
            for own in others
        )
        made = Descriptor(
            columns, function, parameters=parameters, defaults=(*(defaults or {}).items(),), **traits
        )
        if _is_built_in(function):
            return made
        source = f"# The source of {function.__name__} was not available."
        with suppress(OSError, TypeError):
            source = inspect.getsource(function)
        return made.with_source(source)

    return declare


def descriptor(
    function: Callable[..., Any] | None = None,
    *,
    name: str | None = None,
    unit: str = "",
    symbol: str = "",
    classes: Sequence[str] = (),
    summary: str = "mean",
    counted: Sequence[int] = (),
    is_place: bool = False,
    reach: float | Callable[[Any], float] | None = None,
    compare: Callable[[Any, Any], Any] | None = None,
    **traits: Any,
) -> Any:
    """A decorator that makes a function a descriptor, for Python, `analyze`, every engine and every analysis.

    The function takes an `Environment`, and returns one number for each of its waters, with NaN where there
    is none. The first line of its docstring is its meaning. Further parameters, which need defaults, are its
    settings: the word `mine.py:dk:k=5` sets one.

    Parameters
    ----------
    name : str, optional
        The column's name; by default, the function's.
    unit, symbol : str, optional
        Such as "Å²" and "d_7", where _ begins a subscript. PLUMED converts a power of Å to its own unit.
    classes : sequence of str, optional
        What the values 0, 1, 2 and so on stand for, if they are labels.
    summary : {"mean", "sum", "count", "largest", "share"}
        How a frame's one number is formed. A count is a sum that is rounded to a whole number. A share
        is that of the classes listed in `counted`.
    is_place : bool
        Whether it says where a water is. The imbalance study then leaves it out by default.
    reach : float, optional
        How far from a water it looks, in Å. MPI ranks then share the work, so the environment may hold only
        some waters. By default it holds all of them, in order.
    compare : callable, optional
        Makes it a descriptor of change. The function may then return any array with a row for each water, and
        `compare(before, now)` gives the values from those of the last stored frame and of this one.

    Returns
    -------
    Descriptor
        It can stand wherever a descriptor's name can.

    Examples
    --------
    >>> @wp.descriptor(unit="Å")
    ... def d7(env):
    ...     "Distance to the seventh neighbour."
    ...     return env.nearest(7).distances[:, 6]
    >>> wp.describe(frame, ["q_tet", d7])["d7"]
    """

    def declare(function: Callable[..., Any]) -> Descriptor:
        meaning = (inspect.getdoc(function) or "").partition("\n")[0].removesuffix(".")
        column = Column(
            name or function.__name__,
            meaning,
            unit,
            symbol,
            tuple(classes),
            summary,
            tuple(counted),
            is_place,
        )
        return family(column, reach=reach, compare=compare, **traits)(function)

    return declare if function is None else declare(function)


def _is_built_in(function: Callable[..., Any]) -> bool:
    return (function.__module__ or "").rpartition(".")[0] == FAMILIES


def _imported(module: str, name: str) -> Descriptor:
    return getattr(import_module(module), name)
