"""Greedy selection and weights as steps of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from waterprint.arrays import Flags, Floats

from .checks import FEWEST_POINTS
from .selection import select_features
from .weights import fit_weights


class ImbalanceSelector(SelectorMixin, BaseEstimator):
    """Keeps the `n_features` columns that `select_features` chooses.

    Without `y`, the target is the whole of `X` as it is, so the columns chosen are those that best keep its
    neighbours. `transform` returns them unscaled and in their original order.

    Attributes
    ----------
    features_, imbalances_ : (n_features,) arrays
        After `fit`: the columns in the order chosen, and Δ after each round.

    Examples
    --------
    >>> make_pipeline(ImbalanceSelector(10), Ridge()).fit(soap, lsi)
    """

    def __init__(self, n_features: int = 1) -> None:
        self.n_features = n_features

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        table = validate_data(self, X, ensure_min_samples=FEWEST_POINTS)
        selection = select_features(table, table if y is None else y, self.n_features)
        self.features_, self.imbalances_ = selection.features, selection.imbalances
        return self

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.features_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class ImbalanceWeighter(TransformerMixin, BaseEstimator):
    """Standardises the columns, and scales them by the weights of `fit_weights`. It drops those with none.

    Without `y`, the target is the whole of `X` as it is. No rows are held out.

    Attributes
    ----------
    weights_ : (d,) array
        After `fit`.

    Examples
    --------
    >>> make_pipeline(ImbalanceWeighter(most_columns=10), KNeighborsRegressor()).fit(soap, lsi)
    """

    def __init__(self, most_columns: int | None = None) -> None:
        self.most_columns = most_columns

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        table = validate_data(self, X, ensure_min_samples=FEWEST_POINTS)
        found = fit_weights(table, table if y is None else y, self.most_columns, held_out=0.0)
        self.weights_, self.scale_, self.mean_ = found.weights, found.scales, table.mean(axis=0)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        table = validate_data(self, X, reset=False)
        return ((table - self.mean_) * (self.weights_ / self.scale_))[:, self.weights_ > 0]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return OneToOneFeatureMixin.get_feature_names_out(self, input_features)[self.weights_ > 0]
