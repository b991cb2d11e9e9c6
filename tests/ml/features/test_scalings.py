"""Numbers are filled and scaled as scikit-learn does it."""

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from app.ml.features.fit import fit_numbers

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "none": FunctionTransformer}


@pytest.mark.parametrize("scale", SCALERS)
@pytest.mark.parametrize("n_rows", [1, 2, 301, 400])
def test_every_column_of_a_wide_table_gets_its_own_scaling(scale, n_rows):
    random = np.random.default_rng(n_rows)
    numbers = random.normal(size=(n_rows, 500)) * random.choice([0, 1, 100], 500) + random.normal(size=500)
    numbers[random.random(numbers.shape) < random.choice([0, 0.3, 1], 500)] = np.nan
    fill, offset, spread = fit_numbers(numbers, scale)
    library = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), SCALERS[scale]())
    scaled = (np.where(np.isnan(numbers), fill, numbers) - offset) / spread
    np.testing.assert_allclose(scaled, library.fit_transform(numbers), atol=1e-9)
