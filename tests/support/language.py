"""A pseudo-language that marks every translated message, made from the real catalogue's keys."""

import re
from contextlib import contextmanager

import pytest
from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po

from app import messages


@contextmanager
def in_language(name):
    token = messages.language.set(name)
    try:
        yield
    finally:
        messages.language.reset(token)


@contextmanager
def pseudo_language(directory):
    """Serves in a language whose messages are the English ones in ⟦brackets⟧."""
    with messages.CATALOGUES["zh"].open("rb") as file:
        keys = [entry.id for entry in read_po(file) if entry.id]
    catalogue = Catalog(locale="de", fuzzy=False)
    for key in keys:
        catalogue.add(key, f"⟦{key}⟧" if isinstance(key, str) else tuple(f"⟦{form}⟧" for form in key))
    with (directory / "pseudo.po").open("wb") as file:
        write_po(file, catalogue)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(messages.CATALOGUES, "pseudo", directory / "pseudo.po")
        with in_language("pseudo"):
            yield


def untranslated_words(text):
    """The words that stand outside all brackets."""
    while (shorter := re.sub("⟦[^⟦⟧]*⟧", "", text)) != text:
        text = shorter
    return re.findall("[A-Za-z]+", text)


def plain_arguments(message):
    """The texts that a message passes through unchanged, at any depth."""
    if getattr(message, "template", None) is None:
        return [message] if isinstance(message, str) else []
    arguments = message.arguments.values() if isinstance(message.arguments, dict) else message.arguments
    return [text for argument in arguments for text in plain_arguments(argument)]
