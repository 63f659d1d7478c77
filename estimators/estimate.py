from dataclasses import dataclass

from scipy.special import ndtri

CONFIDENCE = 0.95
Z = float(ndtri(0.5 + CONFIDENCE / 2))


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval. What does not apply is None, and a missing value has a reason.

    `value`, `k` and `n` use the known items. `unknown` counts the rest, and the bounds give the figure
    with all of those against it and all of them for it.
    """

    value: float | None = None
    low: float | None = None
    high: float | None = None
    k: float | None = None
    n: float | None = None
    unknown: int | None = None
    bound_low: float | None = None
    bound_high: float | None = None
    reason: str | None = None
