"""What the operations share in parsing a request."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.datastructures import QueryParams

from app.api.http.bodies import parse_json
from app.api.http.routing import refuse_unknown_parameters
from app.api.predicting.operation import Call
from app.errors import Forbidden, InvalidInput, listed
from app.messages import joined, tr
from app.validation import message_of

Options = TypeVar("Options", bound=BaseModel)


def file_options(call: Call, options: type[Options]) -> Options:
    """Parses the options that come in the URL when the body is a file."""
    given = QueryParams(call.query_string)
    refuse_unknown_parameters(given, list(options.model_fields))
    try:
        return options.model_validate(dict(given))
    except ValidationError as error:
        faults = (joined([*map(str, each["loc"][:1]), message_of(each)], ": ") for each in error.errors())
        raise InvalidInput(joined(faults, "; ")) from None


def json_body(body: bytes, call: Call) -> Any:
    if call.query_string:
        names = listed(QueryParams(call.query_string))
        detail = tr("Options in the URL ({names}) are for a file. With JSON, put them in the body.", names=names)
        raise InvalidInput(detail, code="unknown_parameter")
    return parse_json(body, call.limits)


def check_source(source: object, call: Call) -> None:
    """Refuses the name of a stored dataset from the predict key."""
    if call.has_predict_key and isinstance(source, str):
        raise Forbidden(tr("This key may only predict on rows that it sends itself, not on a stored dataset."))
