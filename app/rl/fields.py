"""The types that requests about worlds and agents share."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from app.errors import listed, shown
from app.messages import tr

# An update moves a value by at most one reward beyond the largest so far, so no run can overflow from here.
_LARGEST = 1e15
MOST_ITEMS = 1_000_000

Amount = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]
Probability = Annotated[float, Field(ge=0, le=1)]
Label = Annotated[str, Field(max_length=200)] | Annotated[int, Field(ge=-(2**63), lt=2**63)]
Observation = Label | Annotated[list[float], Field(max_length=100)]
Players = Annotated[int, Field(ge=1, le=2, exclude_if=lambda players: players == 1)]
Reply = dict[str, Any]


def examples(*bodies: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(bodies)})


def needs_tag(tag: str, *choices: str) -> BeforeValidator:
    """Requires a union's tag. Pydantic's own message for a missing tag does not list the choices."""

    def check(given: Any) -> Any:
        if isinstance(given, dict) and tag not in given:
            raise ValueError(tr("an object needs `{field}`, one of {choices}", field=tag, choices=listed(choices)))
        return given

    return BeforeValidator(check)


def _distinct(labels: list[Label]) -> list[Label]:
    seen = set()
    for label in labels:
        if str(label) in seen:
            raise ValueError(tr("{label} is listed twice", label=shown(label)))
        seen.add(str(label))
    return labels


MOST_ACTIONS = 1_000
Actions = Annotated[list[Label], Field(min_length=1, max_length=MOST_ACTIONS), AfterValidator(_distinct)]
