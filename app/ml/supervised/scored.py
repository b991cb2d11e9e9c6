"""A model's outputs for some rows of the training table."""

from dataclasses import dataclass

import numpy as np

from app.ml.arrays import Array


@dataclass(frozen=True)
class Scored:
    rows: Array
    outputs: Array

    @classmethod
    def pooled(cls, parts: list["Scored"]) -> "Scored":
        return cls(np.concatenate([part.rows for part in parts]), np.concatenate([part.outputs for part in parts]))

    def among(self, rows: Array) -> "Scored":
        kept = np.isin(self.rows, rows)
        return Scored(self.rows[kept], self.outputs[kept])
