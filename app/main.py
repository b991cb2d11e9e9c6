"""The entry point for ASGI servers: `uvicorn app.main:app`."""

from app.api.application import Application
from app.logs import start_logging
from app.settings import Settings


def __getattr__(name: str) -> Application:
    """Builds `app` when the server asks for it, so that importing this module reads no settings."""
    if name != "app":
        raise AttributeError(name)
    settings = Settings()
    start_logging(settings.log_format, settings.secrets)
    return Application(settings, under_any_server=True)
