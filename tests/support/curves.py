"""A table on which `auto` makes an ensemble: a tree finds its step, and a smooth model its wave."""

import numpy as np


def curved_rows(n_rows, seed=0):
    random = np.random.default_rng(seed)
    x, z, kind = random.uniform(-3, 3, n_rows), random.normal(size=n_rows), random.choice(list("abc"), n_rows)
    price = 9 + 2 * np.sin(2 * x) + 3 * ((z > 0) & (kind == "a")) + random.normal(0, 0.3, n_rows)
    columns = zip(x.round(2).tolist(), z.round(2).tolist(), kind.tolist(), price.round(2).tolist(), strict=True)
    return [{"x": x, "z": None if z < -1.5 else z, "kind": kind, "price": price} for x, z, kind, price in columns]


ENSEMBLE = {"dataset": {"rows": curved_rows(200)}, "target": "price", "params": {"effort": "quick"}}
"""A request for a regressor."""
