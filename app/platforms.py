"""Says in one message that learnd cannot run on this system. It imports only the standard library."""

import platform
import sys
from importlib.util import find_spec

_CONTAINER = "Run it in a container: docker build -t learnd . && docker run -p 127.0.0.1:8000:8000 learnd"


def require_supported_platform() -> None:
    system = platform.system()
    if system == "Windows":
        sys.exit(f"learnd does not run on Windows itself. Install it under WSL (wsl --install). Or:\n{_CONTAINER}")
    if system == "Darwin" and platform.machine() == "x86_64" and find_spec("numba") is None:
        sys.exit(
            "learnd needs numba, which has no wheel for Intel Macs. On Apple silicon, use an arm64 Python. Otherwise:\n"
            + _CONTAINER
        )
