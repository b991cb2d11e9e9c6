"""Made-up customers of a phone company, some of whom leave."""

import numpy as np
import pandas as pd
from scipy.special import expit


def customers(n_rows, seed=0):
    random = np.random.default_rng(seed)
    tenure, charges = random.integers(0, 73, n_rows), random.uniform(20, 120, n_rows).round(2)
    contract = random.choice(["Month-to-month", "One year", "Two year"], n_rows)
    leaves = random.random(n_rows) < expit(-2 - tenure / 25 + charges / 50 + 1.8 * (contract == "Month-to-month"))
    ids = [f"C{seed}-{number:05d}" for number in range(n_rows)]
    columns = {"customerID": ids, "tenure": tenure, "Contract": contract, "MonthlyCharges": charges}
    return pd.DataFrame(columns | {"Churn": np.where(leaves, "Yes", "No")})
