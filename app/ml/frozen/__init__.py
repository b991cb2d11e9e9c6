"""Fitted estimators as plain arrays: all that is kept, exported and served. A new form is one new file here."""

from typing import Annotated, Any

from pydantic import PlainValidator, SerializeAsAny, ValidationInfo

from app.ml.discovery import subclasses_in
from app.ml.frozen.base import Form
from app.ml.stored import require

FORMS: dict[str, type[Form]] = {form.model_fields["kind"].default: form for form in subclasses_in(__name__, Form)}


def _form(value: Any, info: ValidationInfo) -> Form:
    if isinstance(value, Form):
        return value
    require(isinstance(value, dict) and value.get("kind") in FORMS, "the form is unknown")
    return FORMS[value["kind"]].model_validate(value, context=info.context)


AnyForm = SerializeAsAny[Annotated[Form, PlainValidator(_form)]]
