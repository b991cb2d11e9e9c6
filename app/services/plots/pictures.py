"""What can be drawn of an object, and what a user can choose about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from pydantic import Field, TypeAdapter, ValidationError, field_validator

from app.errors import InvalidInput, LearndError, NotFound, listed, shown, suggestion
from app.ml.model import FrozenModel
from app.plots.figure import Figure, Spec
from app.schema import Input

T = TypeVar("T")
Option = Literal["x", "y", "color"]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class Chosen(Input):
    x: str | None = None
    """The column along the bottom; for `search`, the parameter."""
    y: str | None = None
    """The column up the side."""
    color: str | None = None
    """The column that colours the points or bars."""

    @field_validator("*")
    @classmethod
    def _blank_is_no_choice(cls, name: str | None) -> str | None:
        return name or None


@dataclass(frozen=True)
class Picture:
    kind: str
    title: str
    draw: Callable[[Chosen], Figure]
    options: tuple[Option, ...] = ()


def spec_of(pictures: list[Picture], kind: str, chosen: Chosen) -> Spec:
    picture = next((each for each in pictures if each.kind == kind), None)
    if picture is None:
        raise _not_drawable(kind, [each.kind for each in pictures])
    for option in chosen.model_dump(exclude_none=True):
        if option not in picture.options:
            takes = f"only {listed(picture.options)}" if picture.options else "no columns"
            raise InvalidInput(f"The picture {shown(kind)} takes {takes}: leave out `{option}`.", code="unused_option")
    return picture.draw(chosen).spec(picture.title)


def summary_field(model: FrozenModel, key: str, shape: TypeAdapter[T]) -> T | None:
    """A part of the model's summary, if it has one of that shape. An imported summary can hold anything."""
    try:
        return shape.validate_python(model.summary.get(key))
    except ValidationError:
        return None


def _not_drawable(kind: str, kinds: list[str]) -> LearndError:
    instead = suggestion(kind, kinds) if kinds else "Nor can any other."
    return NotFound(f"No picture {shown(kind)} can be drawn of this. {instead}", code="no_such_picture")
