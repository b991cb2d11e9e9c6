import asyncio

import httpx
import pytest
from pydantic import ValidationError
from starlette.responses import JSONResponse

from app.api.application import all_routers
from app.api.middleware.root_path import RootPath
from app.settings import Settings


async def inner(scope, receive, send):
    await JSONResponse(scope["path"], headers={"location": "http://upstream/v1/models?a=1"})(scope, receive, send)


def get(path, setting, of_server=""):
    transport = httpx.ASGITransport(RootPath(inner, setting, all_routers()), root_path=of_server)
    return asyncio.run(httpx.AsyncClient(transport=transport).get(f"http://proxy{path}"))


@pytest.mark.parametrize(
    ("setting", "of_server", "sent", "seen"),
    [
        ("/ml", "", "/health", "/health"),
        ("/ml", "", "/ml/health", "/health"),
        ("/a/b", "", "/a/b/", "/"),
        ("/he", "", "/health", "/health"),
        ("/v1", "", "/v1/datasets", "/v1/datasets"),
        ("", "/ml", "/ml/health", "/health"),
        ("", "/v1", "/v1/v1/datasets", "/v1/datasets"),
    ],
)
def test_the_prefix_is_taken_off_the_path_and_put_on_the_location(setting, of_server, sent, seen):
    reply = get(sent, setting, of_server)
    assert (reply.json(), reply.headers["location"]) == (seen, f"{setting or of_server}/v1/models?a=1")


def test_the_bare_prefix_leads_to_the_console():
    reply = get("/ml", "/ml")
    assert (reply.status_code, reply.headers["location"]) == (307, "/ml/")


def test_the_setting_is_a_plain_path():
    assert [Settings(root_path=path).root_path for path in ("ml", "/ml/", "/", "/a/b")] == ["/ml", "/ml", "", "/a/b"]
    for path in ("https://example.com/ml", "/a//b", "/a?b", "/../a"):
        with pytest.raises(ValidationError, match="plain path"):
            Settings(root_path=path)
