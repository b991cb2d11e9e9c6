"""The bases of every typed request and reply."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from app.errors import shown, suggestion


class Input(BaseModel):
    """Something a user sends. Nothing is coerced, and an unknown field is refused with the nearest known one."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.__pydantic_fields__.items()]
            for key in given:
                if key not in known:
                    message = f"Unknown field {shown(key)}. {suggestion(str(key), known)}"
                    raise PydanticCustomError("unknown_field", "{message}", {"field": key, "message": message})
        return given


class Output(BaseModel):
    """Something learnd replies with. A field with a default is always present."""

    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class Notice(Output):
    """An entry of `warnings`: the request worked, and there is something its sender should know."""

    code: str
    detail: str


def _usable_in_a_path(name: str) -> str:
    if "/" in name or name in (".", "..") or name != name.strip() or not name.isprintable():
        raise ValueError("a name is part of a URL, so it cannot hold '/' or control characters, or have outer spaces")
    return name


Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_usable_in_a_path)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Scalar = bool | int | float | str
