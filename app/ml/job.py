"""The training job that a worker process runs."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import joined, tr
from app.ml import stored
from app.ml.description import Progress
from app.ml.families import FAMILIES, load_model
from app.ml.threads import native_threads
from app.schema import Notice
from app.tables.table import Table
from app.validation import message_of

NOT_PROMOTED = "not_promoted"


@dataclass(frozen=True)
class Job:
    family: str
    options: dict[str, Any]
    """The request, less its name and dataset."""
    table: Table
    dataset_id: str | None
    warnings: list[Notice]
    """From reading an inline table."""
    limits: Limits
    replaces: bytes | None = None
    """The saved model whose name the new one takes, unless it gets the warning NOT_PROMOTED."""


def train(job: Job, report: Callable[[Progress], None]) -> bytes:
    """Trains a model, checks it against the library that fitted it, and returns it saved."""
    family = FAMILIES[job.family]
    request = family.requests.validate_python(job.options | {"dataset": ""})
    # What matters among the libraries' warnings reaches the user as the model's own.
    with warnings.catch_warnings(action="ignore"), native_threads().limit(limits=1):
        try:
            trained = family.train(request, job.table, job.limits, report)
        except (ValueError, np.linalg.LinAlgError) as error:
            reason = message_of(error.errors()[0]) if isinstance(error, ValidationError) else str(error)[:500]
            detail = tr(
                "{algorithm} cannot be fitted with these parameters and rows: {reason}",
                algorithm=request.algorithm,
                reason=reason,
            )
            raise InvalidInput(detail, code="fit_failed") from error
        description = trained.model.description
        description.status, description.dataset = "ready", job.dataset_id
        description.warnings[:0] = job.warnings
        if job.replaces is not None and (why := trained.reason_to_keep(load_model(job.replaces))):
            kept = tr("The name stays with the old model.")
            remedy = tr("To move it all the same, PATCH this model with that `name`.")
            description.warnings.append(Notice(code=NOT_PROMOTED, detail=joined([kept, why, remedy])))
        saved = stored.save(trained.model.sketched(job.table))
        trained.verify(load_model(saved))
    return saved
