"""Translates, shortens and wraps the text in a picture."""

import re
from collections.abc import Iterable
from itertools import accumulate
from unicodedata import east_asian_width

from app.messages import translate

# XML cannot hold these, even escaped.
_UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_SPACES = re.compile("[\t\n\r\u2028\u2029]+")

# Before a space, or beside a Chinese character, but never so that a line starts with a closing mark.
_BREAK = re.compile(
    "(?= )|(?<![（“])(?:(?<=[\u3000-\u9fff\uff00-\uff60])(?=.)|(?=[\u4e00-\u9fff]))(?![，。、；：？！）”])"
)


def width_of(text: str) -> int:
    """Returns the text's width in Latin letters. A Chinese character is as wide as two."""
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def label(text: str, width: int = 60) -> str:
    """Translates a text and fits it on one line. A long one is cut in the middle: names often differ at their ends."""
    text = _UNWRITABLE.sub("\ufffd", _SPACES.sub(" ", translate(text)))
    if len(text) <= width and width_of(text) <= width:
        return text
    head = _fitting(text, width * 3 // 5)
    return f"{head}…{_fitting(text[::-1], width - width_of(head) - 1)[::-1]}"


def labels(texts: Iterable[str], width: int = 30) -> list[str]:
    """Applies `label` to each text and numbers any duplicates, since a scale would merge them."""
    taken: dict[str, None] = {}
    for text in texts:
        shown, copy = label(text, width), 1
        while shown in taken:
            copy += 1
            shown = f"{label(text, width)} ({copy})"
        taken[shown] = None
    return list(taken)


def wrapped(text: str, width: int) -> list[str]:
    lines = []
    while width_of(text) > width:
        line = _fitting(text, width)
        breaks = [found.start() for found in _BREAK.finditer(text, 1, len(line) + 1)]
        line = text[: breaks[-1]].rstrip() if breaks else line
        lines.append(line)
        text = text[len(line) :].lstrip()
    return [*lines, text]


def number(value: float, digits: int = 3) -> str:
    text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"
    return text.replace("-", "−")


def _fitting(text: str, width: int) -> str:
    return text[: sum(used <= width for used in accumulate(map(width_of, text[:width])))]
