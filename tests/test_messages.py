"""Messages are translated when they are rendered, also after they were stored."""

import ast
import pickle
import re
from string import Formatter

import numpy as np
import orjson
import pytest
from babel.messages.pofile import read_po

from app.api.http.language import preferred_language
from app.api.routes import descriptions
from app.errors import InvalidInput, listed
from app.messages import CATALOGUES, Message, dump_messages, joined, restore_messages, tr, translate, trn
from app.schema import Notice
from tests.support.language import in_language
from tests.support.server import ROOT

GERMAN = r"""
msgid ""
msgstr "Content-Type: text/plain; charset=utf-8\nPlural-Forms: nplurals=2; plural=(n != 1);\nLanguage: de\n"

msgid "Column {name} has {rows}."
msgstr "{rows} hat die Spalte {name}."

msgid "{n} row"
msgid_plural "{n:,} rows"
msgstr[0] "{n} Zeile"
msgstr[1] "{n:,} Zeilen"
"""


@pytest.fixture
def german(tmp_path, monkeypatch):
    (tmp_path / "de.po").write_text(GERMAN)
    monkeypatch.setitem(CATALOGUES, "de", tmp_path / "de.po")
    with in_language("de"):
        yield


def about_rows(n, name="'{a}'"):
    return tr("Column {name} has {rows}.", name=name, rows=trn("{n} row", "{n:,} rows", n))


def stored_and_loaded(document):
    loaded, dumped = orjson.loads(orjson.dumps([document, dump_messages(document)]))
    restore_messages(loaded, dumped)
    return loaded


def test_a_message_is_its_english_text():
    assert about_rows(1) == translate(about_rows(1)) == "Column '{a}' has 1 row."
    assert joined([about_rows(1200), "", None, "So."]) == "Column '{a}' has 1,200 rows. So."


def test_arguments_and_plurals_are_translated(german):
    assert translate(about_rows(1)) == "1 Zeile hat die Spalte '{a}'."
    assert translate(joined([about_rows(np.int64(1200)), "So."])) == "1,200 Zeilen hat die Spalte '{a}'. So."


def test_a_message_with_no_translation_stays_wholly_english(german):
    assert translate(tr("Only {rows}.", rows=trn("{n} row", "{n:,} rows", 2))) == "Only 2 rows."


def test_a_stored_warning_keeps_its_code_and_arguments(german):
    notice = Notice(code="short", detail=joined([about_rows(np.int64(2)), about_rows(1, "b")]))
    loaded = stored_and_loaded({"warnings": [notice.model_dump()], "label": str(notice.detail)})
    again = Notice.model_validate(loaded["warnings"][0])
    assert (again.code, translate(again.detail)) == (
        "short",
        "2 Zeilen hat die Spalte '{a}'. 1 Zeile hat die Spalte b.",
    )
    assert translate(loaded["label"]) == notice.detail, "A user's text stays as it is, even if it reads like a message."


def test_an_error_from_a_worker_can_be_translated(german):
    assert translate(pickle.loads(pickle.dumps(InvalidInput(about_rows(1, "a")))).detail) == "1 Zeile hat die Spalte a."


@pytest.mark.parametrize(
    ("template", "arguments"),
    [("{n.__class__}", {"n": 1}), ("{n} row", {}), ("Column {name} has {rows}.", {})],
)
def test_forged_templates_and_arguments_give_the_stored_text(german, template, arguments):
    document = ["As stored."]
    restore_messages(document, [[[0], template, arguments]])
    assert translate(document[0]) == "As stored."


@pytest.mark.parametrize(
    "entry", [[[1], "t", {}], [[0], 5, {}], [[0], "-" * 9, ["a", "b"]], [[0], " ", [1]], [[], "", {}]]
)
def test_damaged_entries_are_refused(entry):
    with pytest.raises((LookupError, TypeError, ValueError)):
        restore_messages(["a b"], [entry])


def test_a_warning_stored_without_a_template_is_shown_as_it_is(german):
    detail = Notice.model_validate({"code": "old", "detail": "{n} row"}).detail
    assert isinstance(detail, Message)
    assert translate(detail) == "{n} row"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (b"zh-CN,zh;q=0.9,en;q=0.8", "zh"),
        (b"en-GB, zh;q=0.5", "en"),
        (b"en;q=0.2, ZH-Hans-CN ; q=0.7", "zh"),
        (b"fr, zh;q=0.1", "zh"),
        (b"zh;q=0", "en"),
        (b"*", "en"),
        (b"\xff;q=", "en"),
    ],
)
def test_the_language_follows_the_header(header, expected):
    assert preferred_language(header) == expected


def fields_of(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def entries_of(name):
    with CATALOGUES[name].open("rb") as file:
        return [entry for entry in read_po(file) if entry.id]


def translations(name):
    """Each message's English and its translation. A fuzzy one is not served, so it counts as none."""
    for entry in entries_of(name):
        english, translated = (each[-1] if entry.pluralizable else each for each in (entry.id, entry.string))
        yield english, "" if entry.fuzzy else translated


def calls_in_the_source():
    for path in sorted((ROOT / "app").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("tr", "trn"):
                yield f"{path.name}:{node.lineno}", node


def test_every_call_has_literal_templates_and_the_arguments_that_they_name():
    calls = dict(calls_in_the_source())
    assert calls
    for where, call in calls.items():
        is_plural = call.func.id == "trn"
        named = set().union(*(fields_of(ast.literal_eval(template)) for template in call.args[: 1 + is_plural]))
        assert named - ({"n"} if is_plural else set()) == {each.arg for each in call.keywords}, where


@pytest.mark.parametrize("name", CATALOGUES)
def test_a_catalogue_lists_the_messages_of_the_source(name):
    keys = {entry.id[0] if entry.pluralizable else entry.id for entry in entries_of(name)}
    called = {ast.literal_eval(call.args[0]) for _, call in calls_in_the_source()}
    assert keys == called | descriptions.templates(), "Run scripts/messages."


@pytest.mark.parametrize("name", CATALOGUES)
def test_every_message_has_a_translation(name):
    assert [english for english, translated in translations(name) if not translated] == []


@pytest.mark.parametrize("name", CATALOGUES)
def test_a_translation_keeps_the_placeholders_and_the_names_of_options(name):
    def kept(template):
        placeholders = {part[1:] for part in Formatter().parse(template) if part[1] not in (None, "diagnostic")}
        return placeholders | set(re.findall(r"`[^`]+`|\b[a-z_]+=[a-z]+", template))

    assert [pair for pair in translations(name) if pair[1] and kept(pair[0]) != kept(pair[1])] == []


def test_joined_messages_take_the_punctuation_of_their_language():
    blank = trn("Skipped {n:,} blank row.", "Skipped {n:,} blank rows.", 2)
    with in_language("zh"):
        assert translate(joined([blank, blank])) == "已跳过 2 个空行。已跳过 2 个空行。"
        assert translate(joined(["seed", tr("Field required")], ": ")) == "seed：此项必填"
        assert translate(joined(["a b", "c"])) == "a b c"
        assert translate(listed(["甲", "a, b", "丙"], 2)) == "'甲'、'a, b'、…"
