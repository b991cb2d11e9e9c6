"""Pictures of datasets, models and RL sessions."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Response
from pydantic import Field

from app.api.http.disconnects import while_connected
from app.api.http.language import preferred_language
from app.api.http.paging import Page, PagingDep
from app.api.http.routing import ServicesDep, new_router
from app.messages import Message, language
from app.schema import Output
from app.services.plots import Format, Subject
from app.services.plots.pictures import Option, PlotOptions

router = new_router("/v1", "pictures")

_MEDIA_TYPES: dict[Format, str] = {"svg": "image/svg+xml", "png": "image/png", "json": "application/json"}
# An SVG that is opened on its own is a document of this origin.
_HEADERS = {"content-security-policy": "default-src 'none'; sandbox", "x-content-type-options": "nosniff"}


class PlotItem(Output):
    kind: str = Field(examples=["scatter"])
    title: Message = Field(examples=["Scatter plot"])
    options: list[Option]
    """The query parameters that this picture takes."""


def _add_routes(subject: Subject, path: str) -> None:
    async def reference(value: Annotated[str, Path(alias=subject, description="An id or a name.")]) -> str:
        return value

    async def list_plots(of: Annotated[str, Depends(reference)], paging: PagingDep, services: ServicesDep) -> Response:
        """Lists the pictures that can be drawn of it now."""
        pictures = await services.plots.listed(subject, of)
        return paging.reply([PlotItem(kind=each.kind, title=each.title, options=[*each.options]) for each in pictures])

    def add_picture_route(wanted: Format) -> None:
        async def get_plot(
            of: Annotated[str, Depends(reference)],
            kind: Annotated[str, Path(description="The `kind` of one of the listed pictures.")],
            chosen: Annotated[PlotOptions, Query()],
            request: Request,
            services: ServicesDep,
        ) -> Response:
            if chosen.lang:
                language.set(preferred_language(chosen.lang.encode()))
            async with while_connected(request.scope, request.receive):
                picture = await services.plots.draw(subject, of, kind, chosen, wanted)
            return Response(picture, media_type=_MEDIA_TYPES[wanted], headers=_HEADERS)

        is_spec = wanted == "json"
        schema: dict[str, Any] = {"type": "object"} if is_spec else {"type": "string", "format": "binary"}
        router.get(
            f"{path}/plots/{{kind}}" + ("" if is_spec else f".{wanted}"),
            name=f"get_{subject}_plot" + ("" if is_spec else f"_{wanted}"),
            description="A Vega-Lite spec, with its data." if is_spec else f"The picture as {wanted.upper()}.",
            response_class=Response,
            responses={200: {"content": {_MEDIA_TYPES[wanted]: {"schema": schema}}}},
        )(get_plot)

    router.get(f"{path}/plots", name=f"list_{subject}_plots", response_model=Page[PlotItem])(list_plots)
    # The spec's path comes last, as it also matches the others.
    for wanted in _MEDIA_TYPES:
        add_picture_route(wanted)


_add_routes("dataset", "/datasets/{dataset}")
_add_routes("model", "/models/{model}")
_add_routes("session", "/rl/sessions/{session}")
