"""Selects molecules by their values, as in "solute_distance < 3.5 and not layer == 1"."""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ..errors import WaterprintError

COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
LONGEST = 1000  # characters
# A descriptor's word that is no name in Python: mine.py:d7 or q6:q_neighbours=16.
COMPOUND_WORD = re.compile(
    r"(?:[\w./~-]+\.(?:py:\w+|npz(?::\w+\b(?!=\w))?)|\b[A-Za-z]\w*(?=:))(?::\w+=[\w.+/-]+)*"
)


class Condition:
    """Comparisons of descriptors and numbers, joined by and, or and not. The text is never executed."""

    def __init__(self, text: str) -> None:
        try:
            if len(text) > LONGEST:
                raise SyntaxError
            self._words = {f"_{place}": word for place, word in enumerate(COMPOUND_WORD.findall(text))}
            stand_ins = iter(self._words)
            self._tree = ast.parse(
                COMPOUND_WORD.sub(lambda _: next(stand_ins), text).strip(), mode="eval"
            ).body
            names = [node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name)]
            self.words = [self._words.get(name, name) for name in names]
            if not names:
                raise SyntaxError
            self(lambda name: np.zeros(1))
        except (SyntaxError, ValueError, TypeError, OverflowError):
            raise WaterprintError(
                f"cannot read the selection {text[:LONGEST]!r}: compare descriptors with numbers by "
                "<, <=, >, >=, == or !=, and join with and, or, not, "
                "as in 'solute_distance < 3.5 and q_tet > 0.8'"
            ) from None

    def __call__(self, values: Callable[[str], np.ndarray]) -> np.ndarray:
        """Where it holds, given a function that reads the descriptor behind each of its `words`."""
        return _truth(self._tree, lambda name: values(self._words.get(name, name)))


def _truth(node: ast.expr, values: Callable[[str], np.ndarray]) -> Any:
    match node:
        case ast.BoolOp(op, parts):
            join = np.logical_and if isinstance(op, ast.And) else np.logical_or
            return reduce(join, [_truth(part, values) for part in parts])
        case ast.UnaryOp(ast.Not(), part):
            return np.logical_not(_truth(part, values))
        case ast.Compare(first, ops, others) if all(type(op) in COMPARISONS for op in ops):
            sides = [
                values(side.id) if isinstance(side, ast.Name) else float(ast.literal_eval(side))
                for side in (first, *others)
            ]
            return reduce(
                np.logical_and, [COMPARISONS[type(op)](*sides[k : k + 2]) for k, op in enumerate(ops)]
            )
    raise SyntaxError
