"""The one evaluator, behind `describe`, `gradients`, `analyze`, every engine and every analysis."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices, indices_of
from ..errors import WaterprintError
from ..parallel.ranks import Ranks
from ..system.frame import Frame
from ..system.neighbours import Neighbours, Pairs, Surroundings
from .choices import Choice, choose
from .columns import Tally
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


class Evaluation:
    """Computes descriptors for one frame, each only once. A descriptor of change gives its state."""

    def __init__(self, frame: Frame, settings: Settings, choices: Sequence[Choice] = ()) -> None:
        self.around, self.settings, self.choices = Surroundings(frame), settings, choices
        # Each column by the frame's rows, and which rows are filled in (None: all).
        self._columns: dict[Hashable, tuple[NDArray, NDArray | None]] = {}
        self._shared: dict[Hashable, Any] = {}

    def values(self, rows: Indices, ranks: Ranks | None = None) -> Values:
        """The chosen columns for these rows. Ranks share the work, and each gets all the values."""
        if ranks is None or ranks.size == 1:
            return self._values(self.choices, rows, self.settings)
        # Each rank's share is compact in space, so that its searches stay in the cache.
        order = self.around.spatial_order(rows)
        own = self._values(self.choices, rows[order[ranks.share(len(order))]], self.settings)
        shares = [share for share in ranks.gather(own) if any(map(len, share.values()))] or [own]
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return {name: _stacked([share[name] for share in shares]).take(places, axis=0) for name in own}

    def means(self, rows: Indices | None, differentiated: Sequence[str], ranks: Ranks) -> dict[str, Mean]:
        """Each chosen column's summary over `rows` (None: all), with derivatives for those so named."""
        frame, around = self.around.frame, self.around
        ordered = around.oxygen_grid.order if rows is None else rows[around.spatial_order(rows)]
        own = ordered[ranks.share(len(ordered))]
        forced = [_with_gradient(choice) for choice in self.choices if choice.name in differentiated]
        atoms = frame.water.oxygens
        if any(choice.descriptor.uses_soap or choice.descriptor.adjoints for choice in forced):
            atoms = np.concatenate([atoms, frame.hydrogens.atoms])
        sums = {choice.name: GradientSum(np.zeros((len(atoms), 3)), np.zeros((3, 3))) for choice in forced}
        others = [choice for choice in self.choices if choice.name not in sums]
        values = self._values(others, own, self.settings) if others else {}
        for choice in forced:
            values[choice.name] = self._pull_back(choice, own, self.settings, sums[choice.name], rows is None)
        tallies = {choice.name: choice.column.tally(values[choice.name]) for choice in self.choices}
        if ranks.size > 1:
            shares = ranks.gather((tallies, sums))
            tallies = {name: Tally.merged([theirs[name] for theirs, _ in shares]) for name in tallies}
            for name, merged in sums.items():
                merged.atoms[:], merged.virial[:] = (
                    np.sum([getattr(theirs[name], part) for _, theirs in shares], axis=0)
                    for part in ("atoms", "virial")
                )
        results = {}
        for choice in self.choices:
            column, tally = choice.column, tallies[choice.name]
            gradient = virial = None
            if total := sums.get(choice.name):
                count, back = (
                    max(tally.known, 1) if column.summary == "mean" else 1,
                    frame.lattice.turned_back,
                )
                gradient = _spread(back(np.multiply(total.atoms, 1 / count, total.atoms)), atoms, len(frame))
                virial = back(back(total.virial).T).T / count
            results[choice.name] = Mean(column.summary_of(tally), gradient, virial)
        return results

    def lookup(self, named: Any, rows: Indices, settings: Settings) -> Floats:
        """A column that one descriptor asks another for."""
        choice = self._choice(named)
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
                choice.declared.name: (descriptor.compute, choice.declared.name, parameters, own)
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
        if choice.descriptor.reach is None:
            rows = self.around.checked_rows()
        elif len(rows) >= count:
            rows = self.around.oxygen_grid.order
        else:
            rows, filled = rows[self.around.spatial_order(rows)], np.zeros(count, bool)
            filled[rows] = True
        for name, found in _computed(choice, Environment(self, rows, settings, tuple(keys))).items():
            column = np.empty((count, *found.shape[1:]), found.dtype)
            column[rows] = found
            self._columns[keys[name]] = column, filled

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
            rotated, neighbours = self.around.frame.lattice.turned, source.rows[kept]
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


def _stacked(parts: list[NDArray]) -> NDArray:
    """States that are lists of ids differ in their width, and are filled up with -1."""
    if parts[0].ndim == 2 and len({part.shape[1] for part in parts}) > 1:
        width = max(part.shape[1] for part in parts)
        parts = [np.pad(own, [(0, 0), (0, width - own.shape[1])], constant_values=-1) for own in parts]
    return np.concatenate(parts)


def _spread(vectors: Floats, atoms: Indices, count: int) -> Floats:
    """`vectors` in the rows of `atoms`, and zero elsewhere. NumPy moves whole items faster than rows."""
    spread = np.zeros((count, 3))
    spread.view("V24").put(atoms, vectors.view("V24"))
    return spread
