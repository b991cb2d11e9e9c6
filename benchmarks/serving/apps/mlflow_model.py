"""Saves the model in MLflow's form, with no signature to enforce, and serves it as `mlflow models serve` does.

That command runs the same app under uvicorn, but cannot turn the access log off.
"""

import joblib
import mlflow.pyfunc
import mlflow.sklearn
from mlflow.pyfunc import scoring_server

mlflow.sklearn.save_model(
    joblib.load("model.joblib"),
    "saved",
    serialization_format="cloudpickle",
    pyfunc_predict_fn="predict_proba",
    pip_requirements=[],
)
app = scoring_server.init(mlflow.pyfunc.load_model("saved"))
