"""Bends an arm's linear estimate into a logistic curve, while its rewards are all 0 or 1.

Click rates multiply, so a straight line overrates a middling state and underrates the best. A logistic regression
would need every past row. Linear discriminant analysis gives such a curve from the linear regression's own sums.
"""

import math

from app.compiled import compiled
from app.rl.bandit.features import INTERCEPT, REWARD
from app.rl.records import Floats

_USUAL_RATE_WEIGHT = 20
"""The rewards at the usual rate that are added to an arm's own."""
_HALF_TRUSTED_AT = 10
"""With so many of the rarer reward, an estimate lies halfway between the line and the curve."""
_MOST_EXPLAINED = 0.5
"""Beyond this share of the variance, the curve would be a step."""


def are_clicks(square: Floats) -> bool:
    """Tells from the sums of products whether the rewards are 0 or 1, and so their own squares."""
    total, weight = square[INTERCEPT, REWARD], square[INTERCEPT, INTERCEPT]
    return bool(abs(square[REWARD, REWARD] - total) <= 1e-9 * weight and 0 <= total <= weight * (1 + 1e-9))


def curve_of(square: Floats, products: Floats, coefficients: Floats, usual_rate: float) -> tuple[float, float, float]:
    """Returns the curve's share in an estimate, and its log odds as an intercept and a slope on the linear estimate.

    `square` is the arm's sums, and `products` those of the standardised columns.
    """
    n_clicks, weight = square[INTERCEPT, REWARD], square[INTERCEPT, INTERCEPT]
    if (n_rarer := min(n_clicks, weight - n_clicks)) <= 1e-6 or not are_clicks(square):
        return 0, 0, 0
    rate = (n_clicks + _USUAL_RATE_WEIGHT * min(max(usual_rate, 0), 1)) / (weight + _USUAL_RATE_WEIGHT)
    variance, estimates = rate * (1 - rate), products @ coefficients
    spread = coefficients @ estimates - estimates[INTERCEPT] ** 2 / weight
    explained = min(max(spread, 0) / (weight + _USUAL_RATE_WEIGHT) / variance, _MOST_EXPLAINED)
    slope, between_means = 1 / (variance * (1 - explained)), rate + explained * (0.5 - rate)
    return n_rarer / (n_rarer + _HALF_TRUSTED_AT), math.log(rate / (1 - rate)) - slope * between_means, slope


def most_curvature(square: Floats, slopes: Floats) -> Floats:
    """Returns the largest coefficient of each number's standardised square that the curve alone would account for.

    It is twice what a logistic curve with these `slopes` gives a normal variable. A square would count that again.
    """
    rate = (square[INTERCEPT, REWARD] + 1) / (square[INTERCEPT, INTERCEPT] + 2)
    return slopes**2 * (math.sqrt(2) * (1 - 2 * rate) / (rate * (1 - rate)) if are_clicks(square) else 0.0)


@compiled
def bent(linear: float, curve: Floats) -> float:
    share, log_odds = curve[0], curve[1] + curve[2] * linear
    return float(linear + share * ((1 + math.tanh(log_odds / 2)) / 2 - linear))


@compiled
def bend(estimates: Floats, curves: Floats) -> None:
    """Bends each column of linear estimates by its arm's curve."""
    for row in range(len(estimates)):
        for column in range(len(curves)):
            estimates[row, column] = bent(estimates[row, column], curves[column])
