"""The models that are served. learnd trains its own, and the peers get scikit-learn's fit on the same rows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from tests.support.server import Server


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    x: pd.DataFrame
    y: pd.Series
    algorithm: str
    unfitted: Any

    @cached_property
    def has_categories(self) -> bool:
        return len(self.x.select_dtypes("number").columns) < len(self.x.columns)

    @cached_property
    def estimator(self) -> Any:
        return clone(self.unfitted).fit(self.inputs(self.x), self.y)

    def inputs(self, rows: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        return rows if self.has_categories else rows.to_numpy()

    def rows(self, count: int) -> pd.DataFrame:
        """Drawn from the table. With categories, the first row has a missing number."""
        rows = self.x.dropna().sample(count, replace=True, random_state=0).reset_index(drop=True)
        if self.has_categories:
            rows.loc[0, rows.select_dtypes("float").columns[0]] = np.nan
        return rows

    def train(self, learnd: Server) -> None:
        """Tables of numbers stay unscaled, so that the peers serve a bare estimator and pay for no pipeline."""
        dataset = learnd.post("/v1/datasets", content=self.x.assign(target=self.y).to_csv(index=False))["id"]
        request = {"name": self.name, "dataset": dataset, "target": "target", "features": list(self.x)}
        request |= {"algorithm": self.algorithm, "validation": {"method": "none"}}
        learnd.post("/v1/classifiers", request | {"preprocess": {"scale": "auto" if self.has_categories else "none"}})


def arrays(rows: pd.DataFrame) -> list[list[Any]]:
    """A missing value is NaN, which orjson writes as null."""
    return rows.to_dict("split")["data"]


def all_subjects(penguins_file: Path | None) -> dict[str, Subject]:
    iris = datasets.load_iris(return_X_y=True, as_frame=True)
    cancer = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    logistic = LogisticRegression(max_iter=1_000)
    svm = CalibratedClassifierCV(SVC(break_ties=True), method="temperature", ensemble=False)

    penguins = pd.read_csv(penguins_file) if penguins_file else _made_up_penguins()
    species = penguins.pop("species")
    numbers = list(penguins.select_dtypes("number"))
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(sparse_output=False), [name for name in penguins if name not in numbers]),
    )
    subjects = [
        Subject("logistic", *iris, "logistic", logistic),
        Subject("forest", *cancer, "random_forest", RandomForestClassifier(n_jobs=1, random_state=0)),
        Subject("svm", *cancer, "svm", svm),
        Subject("boosting", *cancer, "gradient_boosting", HistGradientBoostingClassifier(random_state=0)),
        Subject("penguins", penguins, species, "logistic", make_pipeline(columns, logistic)),
    ]
    return {subject.name: subject for subject in subjects}


def _made_up_penguins(n_rows: int = 344) -> pd.DataFrame:
    random = np.random.default_rng(0)
    kind = random.integers(0, 3, n_rows)
    features = pd.DataFrame(
        {
            "island": np.array(["Torgersen", "Dream", "Biscoe"])[(kind + (random.random(n_rows) < 0.3)) % 3],
            "bill_length_mm": random.normal(39 + 4 * kind, 3).round(1),
            "bill_depth_mm": random.normal(18.5 - 1.5 * kind, 1).round(1),
            "flipper_length_mm": random.normal(190 + 12 * kind, 7).round(),
            "body_mass_g": random.normal(3_700 + 600 * kind, 450).round(),
            "sex": random.choice(["female", "male"], n_rows),
            "year": random.integers(2007, 2010, n_rows),
        }
    )
    with_gaps = features.mask(random.random(features.shape) < 0.02)
    return with_gaps.assign(species=np.array(["Adelie", "Chinstrap", "Gentoo"])[kind])
