"""The training requests of classifiers and regressors."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from app.messages import tr
from app.ml.metrics import ClassificationFigure, RegressionFigure
from app.ml.training.request import Probability, TableRequest
from app.schema import FieldError, Input, Scalar

Folds = Annotated[int, Field(ge=2, le=1_000)]
Effort = Literal["quick", "standard", "best"]


class Validation(Input):
    method: Literal["holdout", "cv", "none"] | None = None
    """If left out: `cv` on up to 5,000 rows (500 with a search or `auto`), else `holdout`. A series is then tested on
    its later rows, and repeated ids stay on one side."""
    test_size: float = Field(0.25, gt=0, lt=1)
    refit: bool = True
    """After a holdout, fit the served model on all rows."""
    folds: Folds = 5
    group_by: str | None = None
    """Rows that share this column's value are never split between training and testing."""
    order_by: str | None = None
    """Orders the rows by this column, and tests each only with a model trained on earlier ones."""

    @property
    def requested_method(self) -> Literal["holdout", "cv", "none"] | None:
        given = self.model_fields_set
        return self.method or ("holdout" if given & {"test_size", "refit"} else "cv" if "folds" in given else None)

    @model_validator(mode="after")
    def _fits_the_method(self) -> Self:
        for field, method in {"test_size": "holdout", "refit": "holdout", "folds": "cv"}.items():
            if field in self.model_fields_set and self.requested_method != method:
                raise ValueError(
                    tr(
                        "`{field}` belongs to the method '{method}', not '{requested_method}'",
                        field=field,
                        method=method,
                        requested_method=self.requested_method,
                    )
                )
        if self.group_by is not None and self.order_by is not None:
            raise ValueError(tr("give `group_by` or `order_by`, not both"))
        return self


class Search(Input):
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """Values to try for each parameter. With `auto` there is none."""
    folds: Folds = 5
    metric: str | None = None


class ClassifierSearch(Search):
    metric: ClassificationFigure | None = None
    """If left out: `log_loss` with `auto`, and `accuracy` with a named algorithm."""


class RegressorSearch(Search):
    metric: RegressionFigure = "mse"


class AutoParams(Input):
    effort: Effort = "standard"
    """`quick` takes a third of the time of `standard`, and `best` several times as long."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_others(cls, given: Any) -> Any:
        if isinstance(given, dict) and (others := [name for name in given if name != "effort"]):
            message = tr("`auto` takes only `effort`: name the `algorithm` that the other parameters are for")
            raise FieldError(message, others[0])
        return given


class SupervisedRequest(TableRequest):
    target: str
    """The column to predict."""
    validation: Validation = Field(default_factory=Validation)
    search: Search | None = None


class MinRecall(Input):
    min_recall: float = Field(gt=0, le=1)


class MinPrecision(Input):
    min_precision: float = Field(gt=0, le=1)


class ClassifierRequest(SupervisedRequest):
    search: ClassifierSearch | None = None
    positive: Scalar | None = None
    """Of two classes, the one that precision, recall and thresholds refer to: 1, true or yes, else the rarer."""
    threshold: Probability | MinRecall | MinPrecision | None = None
    """The least probability at which `positive` is predicted, or a recall or precision to meet on held-out rows.

    If left out, the likeliest class is predicted; but where `positive` is under 20% of the rows, `auto` takes the
    threshold with the best F1.
    """


class RegressorRequest(SupervisedRequest):
    search: RegressorSearch | None = None
