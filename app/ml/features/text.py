"""Text as counts of terms. A stored model depends on these rules: changing them needs a new format version."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.ml.arrays import Array, Matrix
from app.tables.values.cells import normalized

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts without spaces, or whose words carry their particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_COMBINING_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
_SYMBOLS = "$£¥€\u2600-\u27bf\U0001f300-\U0001faff"
_TERM = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W{_UNSPACED}]|[{_COMBINING_MARKS}])+|[{_SYMBOLS}])")


def folded(text: str) -> str:
    return normalized("NFKC", text).casefold()


def terms_of(text: str | None) -> list[str]:
    """Splits text into words, or into characters and their pairs in scripts without spaces."""
    terms: list[str] = []
    for run, word in _TERM.findall(folded(text or "")):
        if run:
            terms += run
            terms += [run[start : start + 2] for start in range(len(run) - 1)]
        else:
            # Phone and order numbers never recur, but that there is one does.
            terms.append("#" * min(len(word), 12) if len(word) >= 5 and word.isdigit() else word)
    return terms


@dataclass(frozen=True)
class Bag:
    """How often each row holds each of `terms`."""

    terms: list[str]
    counts: Matrix
    texts: Array | None = None
    """The rows as they were written, if they are text."""

    @classmethod
    def of(cls, rows: Iterable[Iterable[str]], texts: Sequence[str | None] | None = None) -> "Bag":
        index_of: dict[str, int] = {}
        columns, starts = array("i"), array("i", [0])
        for row in rows:
            columns.extend([index_of.setdefault(term, len(index_of)) for term in row])
            starts.append(len(columns))
        parts = (np.ones(len(columns)), np.array(columns, np.int32), np.array(starts, np.int32))
        counts = sparse.csr_array(parts, shape=(len(starts) - 1, len(index_of)))
        counts.sum_duplicates()
        return cls(list(index_of), counts, None if texts is None else np.array(texts, object))

    def take(self, rows: Array | slice) -> "Bag":
        return Bag(self.terms, self.counts[rows], None if self.texts is None else self.texts[rows])
