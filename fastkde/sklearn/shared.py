"""The automatic densities of several classes, and what they share."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from .._data.categories import Category
from .._data.intake import as_matrix
from .._data.space import Space
from .._density.settings import DEFAULTS
from .._engine.compile import Floats, Ints
from .._engine.threads import in_pieces
from .._table.fit import stack_model
from .._table.points import FOLDS, Table, table_of
from .._table.stacking import fit_stack

#: In nats: a class that trails by this much has lost, however much more it trails.
HOPELESS = 200.0
#: With fewer rows in any class, the powers cannot be judged, and are both a half.
FEWEST_ROWS = 10


class SharedDensities:
    """All classes have the same margins, so no spike or edge of one can overrule the others.

    Their densities are joined with a discriminant that has one covariance for all, by the two
    powers that best predict the classes of held-out rows.
    """

    def __init__(self, rows: Floats, classes: Ints) -> None:
        data, count = as_matrix(rows, None, "raise", None), int(classes.max()) + 1
        labelled = data.with_rows(np.column_stack([data.rows, classes]))
        labelled = replace(labelled, space=Space((*data.space.units, Category())))
        table = table_of(labelled, [DEFAULTS._replace(bounds=None)] * labelled.dimensions)
        labels, table = table.recorded[:, table.places[-1]].astype(np.int64), table.without(-1)
        self._order = np.argsort(table.places)
        self.space, self._layout, self.models = data.space, table.layout, []
        held = np.full((count, labels.size), np.nan)
        for label in range(count):
            own = labels == label
            part = table.take(own)
            part = replace(part, folds=_own_folds(part.folds, table.stratified))
            fitted = fit_stack(part) if own.any() else fit_stack(table.take(np.arange(1)))
            self.models.append(stack_model(part, data.subset(classes == label), fitted))
            held[label, own.nonzero()[0][: fitted.held_logs.size]] = fitted.held_logs
        self.powers, self._linear = np.array([1.0, 0.0]), None
        if count > 1 and np.bincount(labels, minlength=count).min() >= FEWEST_ROWS:
            self._add_discriminant(table, labels, held)
        elif labels.size > np.unique(labels).size == count > 1:
            self.powers, self._linear = (
                np.full(2, 0.5),
                _discriminant(self._features(table.recorded), labels),
            )

    def _add_discriminant(self, table: Table, labels: Ints, held: Floats) -> None:
        judged = np.isfinite(held[labels, np.arange(labels.size)]).nonzero()[0]
        judged = judged[:: 1 + judged.size // 6000]
        rows, truth, features = table.rows[judged], labels[judged], self._features(table.recorded)
        dense = np.array([model.logpdf(rows[:, table.places]) for model in self.models])
        factors = sum(column.log_factors(rows[:, i]) for i, column in self._layout.levels.items())
        dense[truth, np.arange(truth.size)] = held[truth, judged] + factors
        linear = np.empty_like(dense)
        folds = np.empty(labels.size, np.int64)
        folds[np.argsort(labels, kind="stable")] = np.arange(labels.size) % FOLDS
        for fold in np.unique(folds[judged]):
            fit = _discriminant(features[folds != fold], labels[folds != fold])
            linear[:, folds[judged] == fold] = _logits(fit, features[judged[folds[judged] == fold]])
        both, priors = (
            _trailing(np.array([dense, linear])),
            np.log(np.bincount(labels, table.weights))[:, None],
        )

        def cost(powers: Floats) -> float:
            logs = log_softmax(np.einsum("m,mkn->kn", powers, both) + priors, axis=0)
            # A slight pull toward the plain densities decides when both make no mistake.
            return float(
                -table.weights[judged] @ logs[truth, np.arange(truth.size)]
                + ((powers - [1, 0]) ** 2).sum()
            )

        self.powers = minimize(cost, [0.3, 0.3], bounds=[(0, 2)] * 2).x
        self._linear = _discriminant(features, labels)

    def _features(self, rows: Floats) -> Floats:
        layout = self._layout
        scores = [
            column.scores.forward(rows[:, i].copy())[0] for i, column in layout.numeric.items()
        ]
        levels = np.zeros((layout.unseen + 1, len(rows)))
        levels[layout.codes(rows), np.arange(len(rows))] = 1
        return np.vstack([*scores, levels[:-1]]).T

    def logs(self, points: Floats) -> Floats:
        """The log-likelihood of each class, up to a constant for each row."""
        rows = self.space.inward_rows(points, "X")[0]
        logs = self.powers[0] * _trailing(np.array([model.logpdf(rows) for model in self.models]))
        if self._linear is not None:
            logs += self.powers[1] * _trailing(
                _logits(self._linear, in_pieces(self._features, rows[:, self._order], None))
            )
        return logs


def _own_folds(folds: Ints, halves: bool) -> Ints:
    """A small class may lack some of the table's folds."""
    count = 2 if halves else FOLDS
    return folds if np.unique(folds).size == count else np.arange(folds.size) * count // folds.size


def _trailing(logs: Floats) -> Floats:
    logs = np.maximum(logs, -1e300)
    return np.maximum(logs - logs.max(axis=-2, keepdims=True), -HOPELESS)


def _discriminant(features: Floats, labels: Ints) -> LinearDiscriminantAnalysis:
    even = np.full(labels.max() + 1, 1 / (labels.max() + 1))
    with warnings.catch_warnings(action="ignore"):
        return LinearDiscriminantAnalysis("lsqr", "auto", even).fit(features, labels)


def _logits(fit: LinearDiscriminantAnalysis, features: Floats) -> Floats:
    logits = fit.decision_function(features).T
    return logits if logits.ndim > 1 else np.array([0 * logits, logits])
