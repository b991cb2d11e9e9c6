"""Translatable text for users: refusals, warnings, advice.

A message is written in English with `tr` or `trn`, and is translated only when a reply is rendered. So an object
that was made under one language can be read in another. The translations are gettext catalogues in `locales/`.

An argument named `diagnostic` holds technical English, such as a library's error. A translation may leave it out.
"""

import gettext
from collections.abc import Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

from pydantic_core import CoreSchema, core_schema

ENGLISH = "en"
CATALOGUES = {path.parents[1].name: path for path in Path(__file__).parent.glob("locales/*/LC_MESSAGES/learnd.po")}

language: ContextVar[str] = ContextVar("language", default=ENGLISH)
"""The language of the request that is being served."""

_LONGEST_SEPARATOR = 4
_SPACED_ALREADY = tuple("。？！）")


class Message(str):
    """English text that keeps its template and arguments. `Message(text)` alone is never translated.

    String operations return a plain `str`. To build one message from others, pass them as arguments or to `joined`.
    """

    template: str | None = None
    """The key in the catalogues, or the separator of a joined message."""
    arguments: dict[str, Any] | list[str] = []  # noqa: RUF012
    """The template's values by name, or the parts of a joined message."""

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(_as_message)

    @classmethod
    def __get_pydantic_json_schema__(cls, _schema: Any, _handler: Any) -> dict[str, Any]:
        return {"type": "string"}


def tr(template: str, /, **arguments: Any) -> Message:
    """Makes a message from a literal `str.format` template: `tr("Row {row:,} is empty.", row=3)`."""
    return _message(template.format_map(arguments), template, arguments)


def trn(singular: str, plural: str, /, n: int, **arguments: Any) -> Message:
    """Makes a message whose wording depends on the count `n`: `trn("{n} row", "{n:,} rows", 3)`."""
    arguments["n"] = n
    return _message((singular if n == 1 else plural).format_map(arguments), singular, arguments)


def from_docstring(text: str) -> Message:
    """Makes a message from a docstring, on one line. `scripts/messages` must be told where to find it."""
    text = " ".join(text.split())
    return _message(text, text.replace("{", "{{").replace("}", "}}"), {})


def joined(parts: Iterable[str | None], separator: str = " ") -> Message:
    """Joins messages into one, skipping those that are empty."""
    present = [part for part in parts if part]
    return _message(separator.join(present), separator, present)


def translate(text: str) -> str:
    """Returns the text in the current language, or in English if it has no translation."""
    if not isinstance(text, Message) or text.template is None or language.get() == ENGLISH:
        return str(text)
    if isinstance(text.arguments, list):
        return _join(list(map(translate, text.arguments)), text.template)
    arguments = {name: translate(value) if isinstance(value, str) else value for name, value in text.arguments.items()}
    catalogue, key = _catalogue(language.get()), text.template
    # The arguments may come from an imported file, or from a version whose template had others.
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        n = arguments.get("n")
        for template in (catalogue.ngettext(key, key, n) if isinstance(n, int) else key, catalogue.gettext(key)):
            if template != key:
                return template.format_map(arguments)
    return str(text)


def dump_messages(document: Any) -> list[Any]:
    """Lists the path, template and arguments of each message in a JSON document, to be stored beside it."""
    return [[path, *_dumped(message)] for path, message in _find(document, [])]


def restore_messages(document: Any, dumped: list[Any]) -> None:
    """Turns a loaded document's strings back into messages. Raises LookupError, TypeError or ValueError if damaged."""
    for (*path, last), template, arguments in dumped:
        parent = document
        for step in path:
            parent = parent[step]
        parent[last] = _restored(parent[last], template, arguments)


def _join(parts: list[str], separator: str) -> str:
    if separator == " ":
        return "".join([part if part.endswith(_SPACED_ALREADY) else f"{part} " for part in parts[:-1]] + parts[-1:])
    punctuation: dict[str, str] = {each: each for each in (tr(", "), tr("; "), tr(": "))}
    return translate(punctuation.get(separator, separator)).join(parts)


def _message(text: str, template: str, arguments: dict[str, Any] | list[str]) -> Message:
    message = Message(text)
    message.template = template
    message.arguments = arguments if isinstance(arguments, list) else {k: _scalar(v) for k, v in arguments.items()}
    return message


def _scalar(value: Any) -> str | float:
    """Converts an argument to something that JSON can hold."""
    if type(value) is str:
        return value
    value = value.item() if hasattr(value, "dtype") else value
    is_number = isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63)
    return value if is_number or isinstance(value, str) else str(value)


def _as_message(text: Any) -> Message:
    if not isinstance(text, str):
        raise ValueError("a message is not a string")
    return text if isinstance(text, Message) else Message(text)


_MAY_HOLD_MESSAGES = (Message, dict, list, tuple)


def _find(node: Any, path: list[str | int]) -> Iterator[tuple[list[str | int], Message]]:
    if isinstance(node, Message) and node.template is not None:
        yield path, node
    elif isinstance(node, dict | list | tuple):
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            if isinstance(child, _MAY_HOLD_MESSAGES):
                yield from _find(child, [*path, step])


def _dumped(message: Message) -> list[Any]:
    def argument(value: Any) -> Any:
        return [str(value), *_dumped(value)] if isinstance(value, Message) and value.template is not None else value

    return [message.template, _mapped(argument, message.arguments)]


def _restored(text: Any, template: Any, arguments: Any) -> Message:
    if not (isinstance(text, str) and isinstance(template, str) and isinstance(arguments, dict | list)):
        raise TypeError("a message is damaged")
    arguments = _mapped(lambda value: _restored(*value) if isinstance(value, list) else value, arguments)
    # A stored template is only ever looked up, but a separator is repeated between the parts.
    if isinstance(arguments, list) and (len(template) > _LONGEST_SEPARATOR or template.join(arguments) != text):
        raise ValueError("a message is damaged")
    return _message(text, template, arguments)


def _mapped(function: Any, arguments: dict[str, Any] | list[Any]) -> Any:
    if isinstance(arguments, list):
        return list(map(function, arguments))
    return {name: function(value) for name, value in arguments.items()}


@cache
def _catalogue(name: str) -> gettext.GNUTranslations:
    """Compiles a catalogue when it is first used, so that no binary file has to be built or kept up to date."""
    from babel.messages import mofile, pofile

    compiled = BytesIO()
    mofile.write_mo(compiled, pofile.read_po(BytesIO(CATALOGUES[name].read_bytes())))
    return gettext.GNUTranslations(BytesIO(compiled.getvalue()))
