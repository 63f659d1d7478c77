"""How well one label's scores rank items, whatever the threshold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from estimators.confusion import Mask, Verdicts
from estimators.estimate import Estimate, Z
from estimators.intervals import proportion, wilson

Floats = NDArray[np.float64]
MIN_BIN_ROWS = 20
# Finer above 0.9, where the thresholds of the top tiers lie.
BIN_EDGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.925, 0.95, 0.975, 0.99)
HIERARCHY_CUT = 0.5


class Steps(NamedTuple):
    """The distinct scores, highest first, and how many true and false items have each."""

    scores: Floats
    true: Floats
    false: Floats


@dataclass(frozen=True)
class Ranking:
    average_precision: Estimate
    roc_auc: Estimate

    @classmethod
    def unavailable(cls, reason: str) -> "Ranking":
        return cls(Estimate(reason=reason), Estimate(reason=reason))


def steps_of(scores: Floats, true: Mask) -> Steps:
    """An unscored item ranks below all others, so it stays in every denominator."""
    ranked = np.nan_to_num(scores, nan=-1.0)
    distinct, totals = np.unique(ranked, return_counts=True)
    hits = np.bincount(distinct.searchsorted(ranked[true]), minlength=len(distinct)).astype(float)
    return Steps(distinct[::-1], hits[::-1], (totals - hits)[::-1])


def area(value: float, variance: float, *, trials: float, n: int, unknown: int) -> Estimate:
    """Limits on the logit scale. With no variance to go by, Wilson's for as many trials as the class has."""
    if variance > 1e-20 and 0 < value < 1:
        reach = Z * np.sqrt(variance) / (value * (1 - value))
        low, high = expit(logit(value) - reach), expit(logit(value) + reach)
    else:
        low, high = wilson(value * trials, trials)
    return Estimate(value, float(low), float(high), n=n, unknown=unknown)


def ranking(scores: Floats, verdicts: Verdicts) -> Ranking:
    """Average precision and ROC-AUC. Each variance is the sum of the items' squared influences on it."""
    known = verdicts >= 0
    _, true, false = steps_of(scores[known], verdicts[known] == 1)
    positives, negatives = true.sum(), false.sum()
    if not known.any():
        return Ranking.unavailable("No label is known.")
    if np.isnan(scores[known]).all():
        return Ranking.unavailable("No labelled item has a score.")
    if not positives or not negatives:
        return Ranking.unavailable(f"No item is known to {'be clean' if positives else 'violate'}.")

    flagged = np.cumsum(true + false)
    precision = np.cumsum(true) / flagged
    average = min(1.0, float(true @ precision / positives))
    # An item also moves the precision at every positive that ranks with it or below it.
    drag = np.cumsum((true * precision / flagged)[::-1])[::-1]
    lift = np.cumsum((true / flagged)[::-1])[::-1] - drag
    average_variance = (true @ (precision - average + lift) ** 2 + false @ drag**2) / positives**2

    beats = (negatives - np.cumsum(false) + false / 2) / negatives
    beaten_by = (np.cumsum(true) - true / 2) / positives
    auc = min(1.0, float(true @ beats / positives))
    auc_variance = true @ (beats - auc) ** 2 / positives**2 + false @ (beaten_by - auc) ** 2 / negatives**2
    # The variance comes mostly from a few badly ranked items, which a small class may happen to lack.
    # So each class is taken to hold half an item more, ranked at random.
    auc_variance += ((auc - 0.5) ** 2 + 1 / 12) * (0.5 / positives**2 + 0.5 / negatives**2)

    n, unknown = int(known.sum()), int((~known).sum())
    return Ranking(
        area(average, average_variance, trials=positives, n=n, unknown=unknown),
        area(auc, auc_variance, trials=min(positives, negatives), n=n, unknown=unknown),
    )


def curve_thresholds(scores: Floats, *, points: int) -> list[float]:
    """At most `points` thresholds, highest first. They are densest at the top, where the curves bend."""
    falling = np.sort(scores[~np.isnan(scores)])[::-1]
    if not len(falling):
        return []
    ranks = np.geomspace(min(MIN_BIN_ROWS, len(falling)), len(falling), points).round().astype(int)
    return np.unique(falling[ranks - 1])[::-1].tolist()


def reliability_edges(scores: Floats) -> list[float]:
    """Edges from 0 to 1. A bin of too few rows joins the one below it, and the lowest the one above."""
    rising = np.sort(scores[~np.isnan(scores)])
    if len(rising) < MIN_BIN_ROWS:
        return []
    edges, left = [1.0], len(rising)
    for edge in reversed(BIN_EDGES):
        below = int(rising.searchsorted(edge))
        if min(below, left - below) >= MIN_BIN_ROWS:
            edges.append(edge)
            left = below
    return [0.0, *reversed(edges)]


def hierarchy_violations(scores: Floats, *, implications: list[tuple[int, int]]) -> Estimate:
    """The share of scored items whose scores break one of the (label, implied label) pairs of columns."""
    if not implications:
        return Estimate(reason="No label of the policy implies another.")
    high = scores[~np.isnan(scores).any(axis=1)] >= HIERARCHY_CUT
    broken = np.logical_or.reduce([high[:, label] & ~high[:, implied] for label, implied in implications])
    return proportion(broken.sum(), len(high), if_empty="No item is scored.")
