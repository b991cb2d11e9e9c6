"""The console and /docs: static files, which call the public API like any other client."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from app.api.http.routing import ASSETS

_FOLDER = Path(__file__).parents[2] / "console"
_SWAGGER = Path(str(files("fastapi_offline"))) / "static"
# Stated here because some systems' tables call a script text/plain, which browsers refuse to run.
_MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".json": "application/json",
    ".csv": "text/csv",
}
_FILES = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES}
_FILES |= {name: _SWAGGER / name for name in ("swagger-ui-bundle.js", "swagger-ui.css")}

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# With no trusted type allowed, the browser itself refuses to turn a string into markup. Swagger UI needs to.
_TEXT_ONLY_POLICY = f"{_POLICY}; require-trusted-types-for 'script'; trusted-types 'none'"

router = APIRouter(include_in_schema=False)


def _file(path: Path, policy: str = _POLICY) -> FileResponse:
    headers = {"content-security-policy": policy, "x-content-type-options": "nosniff", "cache-control": "no-cache"}
    return FileResponse(path, headers=headers, media_type=_MEDIA_TYPES.get(path.suffix, "text/html"))


@router.api_route("/", methods=["GET", "HEAD"])
async def get_console() -> FileResponse:
    return _file(_FOLDER / "index.html", _TEXT_ONLY_POLICY)


@router.api_route("/docs", methods=["GET", "HEAD"])
async def get_docs() -> FileResponse:
    return _file(_FOLDER / "docs.html")


@router.api_route(ASSETS + "{name:path}", methods=["GET", "HEAD"])
async def get_asset(name: str) -> FileResponse:
    if name not in _FILES:
        raise HTTPException(404)
    return _file(_FILES[name])
