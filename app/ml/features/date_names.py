"""Tells by its name whether a date is an attribute of a row, rather than the time at which the row was recorded."""

import re

from app.ml.features.ids import in_words

_BIRTH = re.compile(r"birth|\bborn\b|\bdob\b|\bbday\b|出生|生日|生年")
_ATTRIBUTE = re.compile(
    r"\b(?:hire|join|sign ?up|signed|regist|enrol|found|establish|built|build|construct|manufactur|model|release|"
    r"expir|since|first|last|start|open|due|graduat|vintage)|入职|入会|注册|开户|成立|建成|建造|出厂|到期|毕业"
)


def names_a_birth(name: str) -> bool:
    return _BIRTH.search(in_words(name)) is not None


def names_an_attribute(name: str) -> bool:
    """Returns whether it is like a date of hiring or signing up. Unlike a birth, that could still order a series."""
    return _ATTRIBUTE.search(in_words(name)) is not None
