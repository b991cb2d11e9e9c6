"""A BentoML service.

`plain` is async, which spares it the hop to a thread. `batched` is quicker in one: the next batch fills meanwhile.
"""

import os
from typing import Any

import bentoml
import joblib
import numpy as np
import pandas as pd

model = joblib.load("model.joblib")
takes_frames = hasattr(model, "feature_names_in_")
RawRows = list[dict[str, Any]] if takes_frames else np.ndarray


def probabilities(rows: RawRows) -> np.ndarray:
    return model.predict_proba(pd.DataFrame(rows) if takes_frames else rows)


@bentoml.service(workers=1, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Service:
    @bentoml.api
    async def plain(self, rows: RawRows) -> np.ndarray:
        return probabilities(rows)

    @bentoml.api(batchable=True, max_batch_size=int(os.environ["ROWS_IN_FLIGHT"]))
    def batched(self, rows: RawRows) -> np.ndarray:
        return probabilities(rows)
