"""Finds Chromium. As a script, it fails with a message if there is none."""

import os
import shutil
import sys

MISSING = "No browser was found, so the console's tests cannot run. Install Chromium, or point CHROMIUM at it."

_USUAL = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def find_chromium():
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else _USUAL
    return next(filter(None, map(shutil.which, names)), None)


if __name__ == "__main__":
    sys.exit(None if find_chromium() else MISSING)
