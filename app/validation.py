"""Turns Pydantic's validation errors into messages and JSON pointers."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from app.messages import Message, joined, tr, trn
from app.schema import FieldError

_TYPES: dict[str, str] = {
    **dict.fromkeys(["model", "model_attributes", "dict"], tr("an object")),
    "list": tr("a valid list"),
    "string": tr("a valid string"),
    "int": tr("a valid integer"),
    "float": tr("a valid number"),
    "finite_number": tr("a finite number"),
    "bool": tr("a valid boolean"),
    "tuple": tr("a valid list"),
    "int_from_float": tr("a valid integer"),
    "none_required": "null",
}


def faults_of(errors: Sequence[Any], given: Any, most: int = 20) -> list[tuple[str, Message]]:
    """Converts Pydantic's errors to (JSON pointer, message), with one message for all that a value failed."""
    messages: dict[str, dict[Message, None]] = {}
    for error in errors[: most * 10]:
        messages.setdefault(_pointer(error, given), {})[message_of(error)] = None
    # Where a value got inside one alternative of a union, that it fits none of the others says nothing.
    deepest = [pointer for pointer in messages if not any(other.startswith(pointer + "/") for other in messages)]
    return [(at, reduce(_either, messages[at])) for at in deepest[:most]]


def _pointer(error: Any, given: Any) -> str:
    """Returns an error's JSON pointer. Pydantic's location also names the branches of unions, which are dropped."""
    location = error["loc"][:-1] if error["type"] == "missing" else error["loc"]
    steps = []
    for step in location:
        if (isinstance(given, dict) and step in given) or (isinstance(given, list) and step in range(len(given))):
            steps.append(step)
            given = given[step]
    if error["type"] == "missing":
        steps += error["loc"][-1:]
    elif isinstance(cause := error.get("ctx", {}).get("error"), FieldError):
        steps.append(cause.field)
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def message_of(error: Any) -> Message:
    """Returns one of Pydantic's errors as a message."""
    context = error.get("ctx", {})
    if error["type"] == "value_error" and isinstance(cause := context.get("error"), ValueError) and cause.args:
        return joined([cause.args[0] if isinstance(cause.args[0], str) else str(cause)])
    if error["type"] == "missing":
        return tr("Field required")
    if expected := _expected(error["type"], context):
        return tr("Input should be {expected}", expected=expected)
    return _wrong_length(error["type"], context) or tr("Input is not valid: {diagnostic}", diagnostic=error["msg"])


def _wrong_length(kind: str, context: dict[str, Any]) -> Message | None:
    n = context.get("min_length", context.get("max_length", 0))
    match kind:
        case "string_too_short":
            return trn("String should have at least {n} character", "String should have at least {n:,} characters", n)
        case "string_too_long":
            return trn("String should have at most {n} character", "String should have at most {n:,} characters", n)
        case "too_short":
            return trn("Input should have at least {n} item", "Input should have at least {n:,} items", n)
        case "too_long":
            return trn("Input should have at most {n} item", "Input should have at most {n:,} items", n)
    return None


def _expected(kind: str, context: dict[str, Any]) -> str | None:
    bound = next(iter(context.values()), None)
    bound = int(bound) if isinstance(bound, float) and bound.is_integer() else bound
    match kind.removesuffix("_type").removesuffix("_parsing"):
        case "literal_error":
            first, _, last = str(bound).rpartition(" or ")
            return tr("{choices} or {last}", choices=first, last=last) if first else last
        case "union_tag_invalid":
            return tr("an object whose {field} is one of {choices}", field=bound, choices=context["expected_tags"])
        case "union_tag_not_found":
            return tr("an object with the field {field}", field=bound)
        case "greater_than":
            return tr("greater than {bound}", bound=bound)
        case "greater_than_equal":
            return tr("greater than or equal to {bound}", bound=bound)
        case "less_than":
            return tr("less than {bound}", bound=bound)
        case "less_than_equal":
            return tr("less than or equal to {bound}", bound=bound)
        case name:
            return _TYPES.get(name)


def _either(first: Message, second: Message) -> Message:
    expected = second.arguments.get("expected") if isinstance(second.arguments, dict) else None
    return tr("{first}; or {second}", first=first, second=expected or second)
