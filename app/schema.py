"""The bases of every typed request and reply."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetCoreSchemaHandler, model_validator
from pydantic_core import CoreSchema, PydanticCustomError

from app.errors import shown, suggestion


def _stop_at_first_fault(schema: object) -> None:
    if isinstance(schema, dict):
        if "items_schema" in schema or "values_schema" in schema:
            schema["fail_fast"] = True
        schema = list(schema.values())
    for part in schema if isinstance(schema, list | tuple) else ():
        _stop_at_first_fault(part)


class FailingFast(BaseModel):
    """A list of a million wrong values would otherwise make a million errors, of a kilobyte each."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _stop_at_first_fault(schema)
        return schema


class Input(FailingFast):
    """Something a user sends. Nothing is coerced, and an unknown field is refused with the nearest known one."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.__pydantic_fields__.items()]
            for key in given:
                if key not in known:
                    hint = "Set `seed`, beside `params`." if key == "random_state" else suggestion(str(key), known)
                    message = f"Unknown field {shown(key)}. {hint}"
                    raise PydanticCustomError("unknown_field", "{message}", {"field": key, "message": message})
        return given


class Output(FailingFast):
    """Something learnd replies with. A field with a default is always present."""

    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class Notice(Output):
    """An entry of `warnings`: the request worked, and there is something its sender should know."""

    code: str
    detail: str


def _usable_in_a_path(name: str) -> str:
    if "/" in name or name in (".", "..") or name != name.strip() or not name.isprintable():
        raise ValueError("a name is part of a URL, so it cannot hold '/' or control characters, or have outer spaces")
    if re.fullmatch(r"[a-z]+_[0-9a-f]{16}|builtin_.+", name):
        raise ValueError("this has the form of an id, and so cannot be a name")
    return name


Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_usable_in_a_path)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Scalar = bool | int | float | str


def faults_of(errors: Sequence[Any], given: Any, most: int = 20) -> list[tuple[str, str]]:
    """Pydantic's errors as (JSON pointer, message), with the alternatives that one value failed in one message."""
    messages: dict[str, dict[str, None]] = {}
    for error in errors[: most * 10]:
        messages.setdefault(_pointer(error, given), {})[message_of(error)] = None
    # Where a value got inside one alternative of a union, that it fits none of the others says nothing.
    deepest = [pointer for pointer in messages if not any(other.startswith(pointer + "/") for other in messages)]
    return [(at, "; or ".join(messages[at]).replace("or Input should be", "or")) for at in deepest[:most]]


def _pointer(error: Any, given: Any) -> str:
    """Pydantic's location also names the branches of unions: only the steps that lead through `given` are kept."""
    location = error["loc"][:-1] if error["type"] == "missing" else error["loc"]
    steps = []
    for step in location:
        if (isinstance(given, dict) and step in given) or (isinstance(given, list) and step in range(len(given))):
            steps.append(step)
            given = given[step]
    if error["type"] == "missing":
        steps += error["loc"][-1:]
    elif field := error.get("ctx", {}).get("field"):
        steps.append(field)
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def message_of(error: Any) -> str:
    if error["type"] in ("model_type", "model_attributes_type", "dict_type"):
        return "Input should be an object"
    return str(error["msg"]).removeprefix("Value error, ")
