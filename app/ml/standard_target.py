"""A regression target in standard units, for the algorithms whose defaults assume them."""

from app.ml.stored import Array


class StandardTarget:
    def __init__(self, y: Array) -> None:
        self.mean = float(y.mean())
        self.spread = float(y.std()) if y.min() < y.max() else 1.0
        self.values = (y - self.mean) / self.spread

    def restored(self, standard: Array) -> Array:
        return standard * self.spread + self.mean
