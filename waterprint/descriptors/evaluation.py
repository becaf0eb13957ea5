"""The one evaluator, behind `describe`, `gradients`, `analyze`, every engine and every analysis."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Indices, components, indices_of
from ..errors import WaterprintError
from ..system.bonding import pairs_within
from ..system.frame import Frame
from ..system.neighbours import SHORTEST_SEARCH, Neighbours, Pairs, Surroundings
from .choices import Choice, choose
from .columns import Column, Tally
from .contract import Descriptor
from .environment import Environment, GradientSum, Shared, Values
from .registry import UserCodeError, built_in, file_of, guarded
from .settings import Settings
from .soap import Spectra


@dataclass(frozen=True, eq=False)
class Mean:
    """A descriptor's one number for a frame, s, and its derivatives if they were asked for.

    Attributes
    ----------
    value : float
    gradient : (atoms, 3) array
        ∂s/∂r for every atom of the frame, per Å.
    virial : (3, 3) array
        −Σ d ⊗ ∂s/∂d over the vectors d between atoms, which is minus the derivative under strain.
    """

    value: float
    gradient: Floats | None = None
    virial: Floats | None = None


@dataclass(frozen=True, eq=False)
class Sums:
    """What some waters add to a mean. The gradient's rows belong to `atoms`, in the rotated frame."""

    tally: Tally
    atoms: Any = None
    total: GradientSum | None = None

    @staticmethod
    def mean(parts: "list[Sums]", column: Column, frame: Frame) -> Mean:
        tally = parts[0].tally if len(parts) == 1 else Tally.merged([own.tally for own in parts])
        if not (totals := [(own.atoms, own.total) for own in parts if own.total]):
            return Mean(column.summary_of(tally))
        count, back = max(tally.known, 1) if column.summary == "mean" else 1, frame.lattice.rotated_back
        (atoms, first), *others = totals
        gradient, virial = _for_all_atoms(first.atoms, atoms, len(frame)), first.virial
        for atoms, total in others:
            gradient[atoms] += total.atoms
            virial = virial + total.virial
        gradient *= 1 / count
        return Mean(column.summary_of(tally), back(gradient), back(back(virial).T).T / count)


class Evaluation:
    """Computes descriptors for one frame, each only once. A descriptor of change gives its state."""

    def __init__(self, frame: Frame, settings: Settings, choices: Sequence[Choice] = ()) -> None:
        self.around, self.settings, self.choices = Surroundings(frame), settings, choices
        # Each column by the frame's rows, and which rows are filled in (None: all).
        self._columns: dict[Hashable, tuple[NDArray, NDArray | None]] = {}
        self._shared: dict[Hashable, Any] = {}
        self.borrowed = 0.0  # the longest reach among the descriptors that others have asked for

    def values(self, rows: Indices, choices: Sequence[Choice] | None = None) -> Values:
        """The chosen columns, or some of them, for these rows."""
        return self._values(self.choices if choices is None else choices, rows, self.settings)

    def means(self, rows: Indices | None, differentiated: Sequence[str]) -> dict[str, Mean]:
        """Each chosen column's summary over `rows` (None: all), with derivatives for those so named."""
        sums, frame = self.sums(rows, differentiated), self.around.frame
        return {choice.name: Sums.mean([sums[choice.name]], choice.column, frame) for choice in self.choices}

    def sums(self, rows: Indices | None, differentiated: Sequence[str]) -> dict[str, Sums]:
        frame, around = self.around.frame, self.around
        own = around.oxygen_grid.order if rows is None else rows[around.spatial_order(rows)]
        forced = [_with_gradient(choice) for choice in self.choices if choice.name in differentiated]
        others = [choice for choice in self.choices if choice not in forced]
        values = self._values(others, own, self.settings) if others else {}
        sums = {choice.name: Sums(choice.column.tally(values[choice.name])) for choice in others}
        for choice in forced:
            atoms = frame.water.oxygens
            if choice.descriptor.uses_soap or choice.descriptor.adjoints:
                atoms = np.concatenate([atoms, frame.hydrogens.atoms])
            total = GradientSum(np.zeros((len(atoms), 3)), np.zeros((3, 3)))
            found = self._pull_back(choice, own, self.settings, total, rows is None)
            sums[choice.name] = Sums(choice.column.tally(found), atoms, total)
        return sums

    def halo_needed(self, counted: Flags) -> float:
        """How far from the described waters the frame had to be whole, by the searches from some waters.

        A chain of searches for the nearest may overrun at each link. A user's stated reach is checked too.
        """
        overruns = self.around.oxygen_grid.overruns
        overrun, needed = overruns[:-1].max(where=counted, initial=0), 0.0
        for choice in self.choices:
            reach = choice.reach(self.settings) or 0.0
            if not (choice.descriptor.is_built_in or choice.declared.recipe):
                reach = max(reach, self.around.widest, overruns[-1]) + self.borrowed
            needed = max(
                needed, reach + max(reach // SHORTEST_SEARCH, 1) * overrun if reach < np.inf else reach
            )
        return needed

    def lookup(self, named: Any, rows: Indices, settings: Settings) -> Floats:
        """A column that one descriptor asks another for."""
        choice = self._choice(named)
        reach = None if choice.descriptor.is_cluster else choice.reach(settings)
        self.borrowed = max(self.borrowed, np.inf if reach is None else reach)
        return self._values([choice], rows, settings)[choice.name]

    def shared(self, key: Hashable, make: Callable[[], Shared]) -> Shared:
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def _choice(self, named: Any) -> Choice:
        known = [choice for choice in self.choices if isinstance(named, str) and choice.name == named]
        choice, *more = known or _looked_up(named, self.around.frame.water.beads)
        if more or choice.descriptor.compare:
            raise WaterprintError(
                f"{choice.name} has several columns or compares frames, so it cannot be used here"
            )
        return choice

    def _values(self, choices: Sequence[Choice], rows: Indices, settings: Settings) -> Values:
        if not len(rows):
            return {choice.name: np.empty(0) for choice in choices}
        # Columns of one descriptor, at the same settings, come from one call.
        calls: dict[tuple[Descriptor, Any, Any], list[Choice]] = {}
        values = {}
        for choice in choices:
            if choice.average:
                values[choice.name] = self._averaged(choice, rows, settings)
            else:
                calls.setdefault((choice.descriptor, choice.changes, choice.parameters), []).append(choice)
        for (descriptor, _, parameters), family in calls.items():
            own = family[0].applied_to(settings)
            keys = {
                choice.declared.name: (
                    descriptor.compute,
                    descriptor.is_cluster,
                    choice.declared.name,
                    parameters,
                    own,
                )
                for choice in family
            }
            if missing := tuple(name for name, key in keys.items() if not self._holds(key, rows)):
                self._fill(family[0], {name: keys[name] for name in missing}, rows, own)
            for choice in family:
                values[choice.name] = self._columns[keys[choice.declared.name]][0].take(rows, axis=0)
        return {choice.name: values[choice.name] for choice in choices}

    def _averaged(self, choice: Choice, rows: Indices, settings: Settings) -> Floats:
        """Over each water and its nearest neighbours, skipping NaN."""
        members = np.column_stack([rows, Environment(self, rows, settings).nearest(choice.average).rows])
        everyone = np.full(len(self.around.oxygens) + 1, np.nan)  # row -1 stays NaN
        everyone[members] = 0
        needed, everyone[-1] = indices_of(everyone[:-1] == 0), np.nan
        plain = self._values([replace(choice, average=0)], needed, settings)[choice.name]
        everyone[needed] = choice.declared.terms(plain)
        terms = everyone[members]
        with np.errstate(invalid="ignore"):
            return np.nansum(terms, axis=1) / np.isfinite(terms).sum(axis=1)

    def _holds(self, key: Hashable, rows: Indices) -> bool:
        return key in self._columns and (
            (filled := self._columns[key][1]) is None or bool(filled[rows].all())
        )

    def _fill(self, choice: Choice, keys: Mapping[str, Hashable], rows: Indices, settings: Settings) -> None:
        count, filled = len(self.around.oxygens), None
        if choice.descriptor.reach is None or choice.descriptor.is_cluster:
            rows = self.around.checked_rows()
        elif len(rows) >= count:
            rows = self.around.oxygen_grid.order
        else:
            rows, filled = rows[self.around.spatial_order(rows)], np.zeros(count, bool)
            filled[rows] = True
        for name, found in _computed(choice, Environment(self, rows, settings, tuple(keys))).items():
            if choice.descriptor.is_cluster:
                found = self._cluster_sizes(found > 0, settings.ice_cutoff)
            column = np.empty((count, *found.shape[1:]), found.dtype)
            column[rows] = found
            self._columns[keys[name]] = column, filled

    def _cluster_sizes(self, is_member: Flags, cutoff: float) -> Floats:
        first, second, _ = pairs_within(self.around.oxygen_grid, indices_of(is_member), cutoff)
        labels = components(len(is_member), first[is_member[second]], second[is_member[second]])
        return np.where(is_member, np.bincount(labels)[labels], 0.0)

    def _pull_back(
        self, choice: Choice, rows: Indices, settings: Settings, total: GradientSum, summed: bool = False
    ) -> Floats:
        """Add the gradient of the weighted sum of a column over `rows`, and return its values."""
        descriptor, name, own = choice.descriptor, choice.declared.name, choice.applied_to(settings)
        if not len(rows):
            return np.empty(0)
        if descriptor.adjoints is None:
            return _computed(choice, Environment(self, rows, own, (name,), {name: total}, summed))[name]
        values = self._values([choice], rows, settings)[choice.name]
        weights = np.where(np.isnan(values), 0.0, 1.0 if total.weights is None else total.weights)
        env = Environment(self, rows, own, (name,))
        if descriptor.reach is None:
            env, weights = env.all, np.bincount(rows, weights, len(self.around.oxygens)).astype(float)

        def chain() -> None:
            assert descriptor.adjoints is not None
            for source, adjoints in descriptor.adjoints(env, weights, **choice.keywords).items():
                self._hand_on(env, source, np.asarray(adjoints, float), weights != 0, total)

        guarded(chain, f"the gradient of {choice.name}", file_of(descriptor.adjoints))
        return values

    def _hand_on(
        self, env: Environment, source: Any, adjoints: Floats, used: NDArray, total: GradientSum
    ) -> None:
        """One term of the chain rule. Waters that are not `used` may have NaN there."""
        centres = source.centres if isinstance(source, Pairs) else np.arange(len(env))
        if isinstance(source, str) and source == "smooth_soap":
            source = env.soap_form(env.settings.fade)
        is_soap = isinstance(source, Spectra)
        has_vectors = isinstance(source, Neighbours | Pairs)
        shape = source.vectors.shape if has_vectors else env.spectra(source).shape if is_soap else (len(env),)
        if adjoints.shape != shape or not np.isfinite(adjoints[used[centres]]).all():
            raise WaterprintError(f"it must give finite derivatives of shape {shape}, not {adjoints.shape}")
        kept = used[centres]
        rows, adjoints = env.rows[centres[kept]], np.ascontiguousarray(adjoints[kept])
        if has_vectors:
            rotated, neighbours = self.around.frame.lattice.rotated, source.rows[kept]
            rows, found = np.broadcast_to(rows, neighbours.T.shape).T, neighbours >= 0
            adjoints = rotated(adjoints[found])
            np.add.at(total.atoms, neighbours[found], adjoints)
            np.subtract.at(total.atoms, rows[found], adjoints)
            total.virial[:] -= rotated(source.vectors[kept][found]).T @ adjoints
        elif is_soap:
            around = self.around
            places = np.empty(len(around.oxygens), np.intp)
            places[rows] = np.arange(len(rows))
            Environment(self, rows, env.settings, (), {"soap": replace(total, weights=None)}).in_threads(
                lambda own, _, gradients: source.expansion(around).pull_back(
                    around.oxygens, own, adjoints[places[own]], gradients["soap"]
                ),
                smallest=32,
            )
        else:
            order = self.around.spatial_order(rows)
            choice = _with_gradient(self._choice(source))
            self._pull_back(choice, rows[order], env.settings, replace(total, weights=adjoints[order]))


def checked_values(found: Any, choice: Choice, count: int, function: Callable[..., Any]) -> NDArray:
    """A user's result as numbers, one for each water, or as a row for each if it is a state to compare."""
    code, is_state = getattr(function, "__code__", None), function is not choice.descriptor.compare
    is_state &= choice.descriptor.compare is not None
    try:
        values = np.asarray(found)
    except ValueError:
        values = np.asarray(None)
    if values.dtype.kind not in "biuf":
        fault = (
            "nothing" if found is None else f"a {type(found).__name__} that is not an array of real numbers"
        )
    elif values.shape[:1] != (count,) or (values.ndim > 1 and not is_state):
        fault = f"an array of shape {values.shape}"
    else:
        return values if is_state else np.where(np.isfinite(values), values, np.nan).astype(float, copy=False)
    place = f" in {file_of(function)}, line {code.co_firstlineno}," if code else ""
    raise UserCodeError(
        f"{choice.name}{place} returned {fault}, and must give a number for each of {count} waters"
    )


@lru_cache(maxsize=256)
def _looked_up(named: Any, beads: bool) -> list[Choice]:
    return choose([named], beads)


def _computed(choice: Choice, env: Environment) -> Values:
    """The wanted columns of a descriptor."""
    descriptor = choice.descriptor
    call = partial(descriptor.compute, env, **choice.keywords)
    if descriptor.is_built_in:
        found = call()
        return {name: found[name] if isinstance(found, dict) else found for name in env.wanted}
    found = guarded(call, choice.name, file_of(descriptor.compute))
    by_name = found if len(descriptor.columns) > 1 and isinstance(found, Mapping) else {env.wanted[0]: found}
    return {
        name: checked_values(by_name.get(name), choice, len(env), descriptor.compute) for name in env.wanted
    }


def _with_gradient(choice: Choice) -> Choice:
    if choice.has_gradient:
        return choice
    smooth = f"{choice.declared.name}_smooth"
    if choice.declared.recipe:
        cure = "Use the score or the count of a model whose features all have one"
    elif not choice.descriptor.is_built_in:
        cure = f"If it is a continuous mean or sum, give it one with @{choice.declared.name}.pull_back"
    elif smooth in built_in():
        cure = f"Use its continuous form, {smooth}"
    else:
        others = (name for name, found in built_in().items() if found.has_gradient(name))
        cure = f"These have one: {', '.join(others)}"
    raise WaterprintError(
        f"{choice.name} jumps or has no gradient, so a bias on it would sample the wrong ensemble. {cure}"
    )


def _for_all_atoms(vectors: Floats, atoms: Indices, count: int) -> Floats:
    """`vectors` in the rows of `atoms`, and zero elsewhere. NumPy moves whole items faster than rows."""
    everyone = np.zeros((count, 3))
    everyone.view("V24").put(atoms, vectors.view("V24"))
    return everyone
