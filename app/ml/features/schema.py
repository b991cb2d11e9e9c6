"""The JSON Schema of one row to predict, from which a front end can build a form."""

from collections.abc import Sequence
from typing import Any

from app.messages import tr
from app.ml.features.feature import Feature, moment_text

_MOST_CHOICES = 1_000


def row_schema(features: Sequence[Feature], is_restricted: bool = False) -> dict[str, Any]:
    """If `is_restricted`, a column that could identify someone is described without its values."""
    features = [
        Feature(name=each.name, type=each.type, typical="") if is_restricted and each.is_personal else each
        for each in features
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": tr("One row to predict. Send null for a value that is not known."),
        "type": "object",
        "properties": {feature.name: {"title": feature.name, **_property(feature)} for feature in features},
        "required": [feature.name for feature in features],
        "examples": [{feature.name: _example(feature) for feature in features}],
    }


def _property(feature: Feature) -> dict[str, Any]:
    if feature.type == "number":
        span = [int(end) if feature.whole else end for end in feature.span or ()]
        return {"type": "integer" if feature.whole else "number"} | ({"x-range": span} if span else {})
    if feature.type == "datetime":
        dates = [moment_text(days) for days in feature.span or ()]
        return {"type": "string", "format": "date" if feature.whole else "date-time", "x-range": dates}
    if feature.type == "time":
        return {"type": "string", "format": "time", "x-range": [feature.spelled(hours) for hours in feature.span or ()]}
    if feature.type == "category" and 0 < len(feature.levels) <= _MOST_CHOICES:
        return {"type": "string", "enum": feature.levels}
    if feature.type == "items":
        return {"type": "array", "items": {"type": "string"}}
    return {"type": "boolean" if feature.type == "boolean" else "string"}


def _example(feature: Feature) -> Any:
    """Returns the column's typical value, so that the example is no real person's row. Text is left empty."""
    return {"text": "", "items": []}.get(feature.type, feature.typical)
