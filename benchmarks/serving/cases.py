"""The requests whose rate is measured."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    title: str
    subject: str
    n_rows: int = 1
    connections: int = 16
    is_binary: bool = False


CASES = {
    "logistic": Case("one row, logistic (iris)", "logistic"),
    "forest": Case("one row, 100 trees (breast cancer)", "forest"),
    "svm": Case("one row, SVM (breast cancer)", "svm"),
    "boosting": Case("one row, boosting (breast cancer)", "boosting"),
    "penguins": Case("one row, logistic with categories and a missing value (penguins)", "penguins"),
    "logistic-1000": Case("1,000 rows, logistic", "logistic", 1_000, 4),
    "forest-1000": Case("1,000 rows, 100 trees", "forest", 1_000, 4),
    "binary": Case("1,000 rows, logistic, learnd's as binary tensors", "logistic", 1_000, 4, is_binary=True),
}
