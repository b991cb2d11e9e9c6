"""The server that people write themselves, at its best: orjson, no validation, no thread pool."""

from pathlib import Path

import joblib
import orjson
import pandas as pd
from fastapi import FastAPI, Request, Response

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})
model = joblib.load("model.joblib")
features = orjson.loads(Path("features.json").read_bytes())
takes_frames = hasattr(model, "feature_names_in_")


@app.post("/predict")
async def predict(request: Request) -> Response:
    frame = pd.DataFrame(orjson.loads(await request.body())["rows"], columns=features)
    probabilities = model.predict_proba(frame if takes_frames else frame.to_numpy())
    return Response(orjson.dumps(probabilities.tolist()), media_type="application/json")
