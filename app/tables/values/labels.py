"""Types a column of strings as category or text, finds its missing values, and warns of variant spellings."""

import re
from statistics import fmean

import polars as pl

from app.errors import shown
from app.messages import joined, tr
from app.schema import Notice
from app.tables.table import Column
from app.tables.values.cells import MISSING_SIGNS, MISSING_WORDS, half_width, null_where, spread_sample
from app.tables.values.phrases import are_phrases
from app.tables.values.wording import at_row

_MAX_LEVELS = 1_000
_FEWEST_PHRASES = 10
_PHRASE_SAMPLE = 500
_SUSPECTS = MISSING_WORDS | MISSING_SIGNS | {"None"}
_DASHES = {"-", "–", "—"}
_POSITIVE = re.compile(
    r"(?i)\(?(?:[1-4] ?\+|\+{1,4})\)?|(?:.{0,2}[阳陽]性|[弱强]?[阳陽])(?: ?\(.{1,4}\))?|(?:weakly )?pos(?:itive)?"
)
_NEGATIVE_OR_NUMBER = re.compile(r"(?i)[阴陰]|\bneg(?:ative)?\b|\d")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_WORD = re.compile(rf"(?<![\w/@.-])[^\W\d_{_UNSPACED}]+(?:['’-][^\W\d_]+)*(?![\w/@])")
_GRAMMAR = re.compile(
    r"(?i)\b(?:the|is|was|are|it|i|you|we|my|me|your|this|that|not|very|too|so|but|will|would|to|now|really)\b"
    r"|[的了很太不是我你也还没真吗吧啊呢挺都就，。！？!]"
)


def read_labels(
    name: str, cells: pl.Series, few: dict[str, int] | None, sample: list[str], is_typed: bool
) -> tuple[Column, list[Notice]]:
    """Types clean cells, given their `few_levels`.

    `is_typed` says that their format has a null of its own, so that every word is a value.
    """
    levels = cells.drop_nulls().unique() if few is None else pl.Series(list(few), dtype=pl.String)
    if not is_typed:
        cells = without_missing_words(cells, levels)
    texts = [text[:300] for text in dict.fromkeys(sample) if text not in MISSING_WORDS]
    if _is_prose(texts, len(levels), cells.count()) or (
        len(texts) >= _FEWEST_PHRASES and 2 * len(levels) > cells.count() and are_phrases(name, _phrase_sample(cells))
    ):
        return Column(name, "text", cells), []
    return Column(name, "category", cells), _spelling_warnings(name, cells, levels)


def _phrase_sample(cells: pl.Series) -> list[str]:
    return [text[:300] for text in dict.fromkeys(spread_sample(cells, _PHRASE_SAMPLE))]


def without_missing_words(cells: pl.Series, levels: pl.Series) -> pl.Series:
    """Replaces the spellings of a missing value with null, unless the other levels suggest that they are labels."""
    many = len(levels) > _MAX_LEVELS
    missing = _SUSPECTS.intersection(levels.filter(levels.is_in(list(_SUSPECTS))) if many else levels.to_list())
    if not missing:
        return cells
    others = [] if many else [level for level in levels.to_list() if level not in missing]
    if are_region_codes(others):
        missing -= {"NA", "na"}
    if any(len(level) <= 3 and not any(map(str.isalnum, level)) for level in others):
        missing -= MISSING_SIGNS
    if missing & _DASHES and _lack_their_negative(others):
        missing -= _DASHES
    if 0 < len(others) <= 30:
        missing -= {"None"}
    for word in missing:
        cells = null_where(cells, cells == word)
    return cells


def _lack_their_negative(levels: list[str]) -> bool:
    """Whether the levels are results of a test, such as 1+ or 阳性, and none of them is the negative one."""
    rest = [level for level in levels if not _POSITIVE.fullmatch(half_width(level[:40]))]
    return len(rest) < len(levels) <= 30 and not any(map(_NEGATIVE_OR_NUMBER.search, rest))


def are_region_codes(levels: list[str]) -> bool:
    """Whether the levels are region codes, among which NA is Namibia or North America."""
    if {"EMEA", "APAC", "LATAM"} & set(levels):
        return True
    codes = [code for code in levels if re.fullmatch("[A-Z]{2}|[a-z]{2}", code)]
    return len(codes) >= 0.8 * len(levels) and bool({code.upper() for code in codes} - {"NO", "OK", "NG", "SI", "JA"})


def _is_prose(texts: list[str], n_levels: int, n_values: int) -> bool:
    if not texts or (max(map(len, texts)) < 8 and all(map(str.isascii, texts))):
        return False
    words = [_WORD.findall(_UNSPACED_LETTER.sub(" ", text)) for text in texts]
    # A Chinese word has about two characters.
    unspaced = fmean(len(_UNSPACED_LETTER.findall(text)) for text in texts) / 2
    length = fmean(map(len, words)) + unspaced
    grammatical = sum(bool(_GRAMMAR.search(text)) for text in texts)
    grammar = grammatical / len(texts) if grammatical > 1 else 0
    if n_levels <= 100 and n_levels <= n_values / 2:
        # A few values that recur are labels ("Neither agree nor disagree") unless they are whole sentences.
        return length >= 8 or (length >= 3.5 and grammar >= 0.5 and n_levels > 5) or (length >= 5 and grammar >= 0.5)
    # Names of people and places capitalise every word.
    uncapitalised = fmean(sum(not word[0].isupper() for word in text) for text in words) + unspaced
    recurring = n_levels <= n_values / 20
    return length >= 6 or (length >= 1.8 and grammar >= 0.3) or (length >= 3 and uncapitalised >= 2 and not recurring)


def _spelling_warnings(name: str, cells: pl.Series, levels: pl.Series) -> list[Notice]:
    # Models leave out a column that differs in nearly every row.
    if len(levels) > _MAX_LEVELS or len(levels) > max(20, 0.9 * cells.count()):
        return []
    spellings: dict[str, list[str]] = {}
    for level in sorted(set(levels.to_list()) - MISSING_WORDS - MISSING_SIGNS):
        spellings.setdefault(" ".join(half_width(level).casefold().rstrip(".。").split()), []).append(level)
    groups = [group for group in spellings.values() if len(group) > 1]
    if not groups:
        return []
    rare, *_, usual = sorted(groups[0], key=lambda level: (cells == level).sum())
    example = at_row((cells == rare).arg_true()[0], rare)
    if len(groups) > 1:
        finding = tr(
            "Column {name} has {example} beside {usual}, and {count} more of its labels vary like this.",
            name=shown(name),
            example=example,
            usual=shown(usual),
            count=len(groups) - 1,
        )
    else:
        finding = tr(
            "Column {name} has {example} beside {usual}.", name=shown(name), example=example, usual=shown(usual)
        )
    detail = joined([finding, tr("They count as different categories; a `recode` step joins them.")])
    return [Notice(code="similar_categories", detail=detail)]
