"""The bases of every typed request and reply."""

import re
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetCoreSchemaHandler, model_validator
from pydantic_core import CoreSchema

from app.errors import shown, suggestion
from app.messages import Message, tr


class FieldError(ValueError):
    """A validator's refusal of one field of an object. Any other refusal is a `ValueError(tr(...))`."""

    def __init__(self, message: Message, field: str) -> None:
        super().__init__(message)
        self.field = field


def _stop_at_first_fault(schema: object, model: type) -> None:
    if isinstance(schema, dict):
        if (
            (nested := schema.get("cls", model)) is not model
            and isinstance(nested, type)
            and issubclass(nested, FailingFast)
        ):
            return  # It has done this for itself.
        if "items_schema" in schema or "values_schema" in schema:
            schema["fail_fast"] = True
        schema = list(schema.values())
    for part in schema if isinstance(schema, list | tuple) else ():
        _stop_at_first_fault(part, model)


class FailingFast(BaseModel):
    """Stops validating a list or a dict at its first fault. A million wrong values would make a gigabyte of errors."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _stop_at_first_fault(schema, cls)
        return schema


class Input(FailingFast):
    """The base of requests. Nothing is coerced, and an unknown field is refused with the nearest known one."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.__pydantic_fields__.items()]
            for key in given:
                if key not in known:
                    hint = cls._proper_place(key) or suggestion(str(key), known)
                    raise FieldError(tr("Unknown field {name}. {hint}", name=shown(key), hint=hint), key)
        return given

    @classmethod
    def _proper_place(cls, key: str) -> Message | None:
        if key == "random_state":
            return tr("Set `seed`, beside `params`.")
        for name, field in cls.__pydantic_fields__.items():
            kinds = get_args(field.annotation) or [field.annotation]
            if any(key in getattr(kind, "__pydantic_fields__", ()) for kind in kinds):
                return tr("It belongs in `{field}`.", field=name)
        return None


class Output(FailingFast):
    """The base of replies. A field with a default is always present."""

    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class Notice(Output):
    """An entry of `warnings`: the request worked, and there is something its sender should know."""

    code: str
    detail: Message


def _usable_in_a_path(name: str) -> str:
    if "/" in name or name in (".", "..") or name != name.strip() or not name.isprintable():
        raise ValueError(
            tr("a name is part of a URL, so it cannot hold '/' or control characters, or have outer spaces")
        )
    if re.fullmatch(r"[a-z]+_[0-9a-f]{16}|builtin_.+", name):
        raise ValueError(tr("this has the form of an id, and so cannot be a name"))
    return name


Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_usable_in_a_path)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Level = Annotated[float, Field(gt=0, lt=1)]
"""The share of new rows that an interval should hold."""
Scalar = bool | int | float | str
