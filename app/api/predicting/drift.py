"""The operation that compares the rows of a request with a model's training rows."""

from app.api.predicting.operation import Call
from app.api.predicting.rows import PredictRows
from app.ml.model import Reply
from app.services.drift import compare_rows
from app.services.models import LoadedModel
from app.services.predictions import PredictionQuery
from app.services.sources import Sources


class CompareRows(PredictRows):
    description = "Compares rows, sent as to `predict`, with the training rows. They are not counted as predicted."

    def predict(self, query: PredictionQuery, call: Call, loaded: LoadedModel, sources: Sources) -> Reply:
        return compare_rows(loaded, query, sources)

    def is_quick(self, query: PredictionQuery, call: Call, loaded: LoadedModel, n_bytes: int) -> bool:
        return False
