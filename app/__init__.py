"""learnd turns a table into a working model in three requests: upload, train, predict."""

from app.platforms import require_supported_platform

__version__ = "0.1.0"

# Here, since every way to start passes this before an import that would fail.
require_supported_platform()
