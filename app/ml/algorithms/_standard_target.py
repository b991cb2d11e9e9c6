"""A regression target in standard units, for the algorithms whose defaults assume them."""

from app.ml.arrays import Array


class StandardTarget:
    def __init__(self, y: Array, is_needed: bool = True) -> None:
        self.mean = float(y.mean()) if is_needed else 0.0
        self.spread = float(y.std()) if is_needed and y.min() < y.max() else 1.0
        self.values = (y - self.mean) / self.spread if is_needed else y

    def restored(self, standard: Array) -> Array:
        return standard * self.spread + self.mean
