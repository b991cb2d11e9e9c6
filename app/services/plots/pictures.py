"""The types that describe a picture and its options, and the lookup of a picture by its kind."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar, get_args

from pydantic import Field, TypeAdapter, ValidationError, field_validator

from app.errors import InvalidInput, LearndError, NotFound, listed, shown, suggestion
from app.messages import Message, tr
from app.ml.model import FrozenModel
from app.plots.figure import Figure, Spec
from app.plots.narrow import narrow_layout
from app.schema import Input

T = TypeVar("T")
Option = Literal["x", "y", "color"]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class PlotOptions(Input):
    x: str | None = None
    """The column on the x axis; for `search`, the parameter."""
    y: str | None = None
    """The column on the y axis."""
    color: str | None = None
    """The column that colours the points or bars."""
    lang: str | None = None
    """The language of its words, such as `zh`, for where no header Accept-Language can be set."""
    narrow: bool = Field(False, strict=False)
    """Lays it out for a phone."""

    @field_validator("x", "y", "color", "lang")
    @classmethod
    def _blank_as_none(cls, name: str | None) -> str | None:
        return name or None


@dataclass(frozen=True)
class Picture:
    kind: str
    title: Message
    draw: Callable[[PlotOptions], Figure]
    options: tuple[Option, ...] = ()


def spec_of(pictures: list[Picture], kind: str, requested: PlotOptions) -> Spec:
    picture = next((each for each in pictures if each.kind == kind), None)
    if picture is None:
        raise _not_drawable(kind, [each.kind for each in pictures])
    for option in requested.model_dump(include={*get_args(Option)}, exclude_none=True):
        if option not in picture.options:
            takes = tr("only {options}", options=listed(picture.options)) if picture.options else tr("no columns")
            detail = tr(
                "The picture {kind} takes {options}: leave out `{option}`.",
                kind=shown(kind),
                options=takes,
                option=option,
            )
            raise InvalidInput(detail, code="unused_option")
    with narrow_layout(requested.narrow):
        return picture.draw(requested).spec(picture.title)


def summary_field(model: FrozenModel, key: str, shape: TypeAdapter[T]) -> T | None:
    """Returns a field of the model's summary, or None if it lacks that shape. An imported summary can hold anything."""
    try:
        return shape.validate_python(model.summary.get(key))
    except ValidationError:
        return None


def _not_drawable(kind: str, kinds: list[str]) -> LearndError:
    hint = suggestion(kind, kinds) if kinds else tr("Nor can any other.")
    detail = tr("No picture {kind} can be drawn of this. {hint}", kind=shown(kind), hint=hint)
    return NotFound(detail, code="no_such_picture")
