"""Confidence intervals and paired tests, for figures that each come from one independent unit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Comparison:
    """How much one method leads another on the same units. Both p-values are two-sided."""

    differences: list[float]
    t_test: float
    """Takes the differences to be normally distributed."""
    exact: float
    """From flipping their signs in every way. With n units it is never below 2 / 2**n."""


def with_interval(values: Sequence[float]) -> str:
    """Write the mean, and its confidence interval from Student's t."""
    mean = float(np.mean(values))
    margin = stats.sem(values) * stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1)
    return f"{mean:.1f} ({mean - margin:.1f} to {mean + margin:.1f})"


def compare(first: Sequence[float], second: Sequence[float]) -> Comparison:
    """Test whether the figures of two methods differ, unit by unit."""
    differences = [one - other for one, other in zip(first, second, strict=True)]
    if not any(differences):
        return Comparison(differences, 1.0, 1.0)
    flipped = stats.permutation_test([differences], np.mean, permutation_type="samples", rng=0)
    return Comparison(differences, stats.ttest_rel(first, second).pvalue, flipped.pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values for their number, by Holm's method. They keep their order."""
    adjusted, highest = list(p_values), 0.0
    for rank, place in enumerate(np.argsort(p_values)):
        highest = max(highest, (len(p_values) - rank) * p_values[place])
        adjusted[place] = min(highest, 1.0)
    return adjusted
