"""Text as counts of terms. A stored model depends on these rules: changing them needs a new format version."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy import sparse

from app.ml.arrays import Array, Matrix
from app.tables.values.cells import normalized

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts without spaces, or whose words carry their particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_COMBINING_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
_SYMBOLS = "$£¥€\u2600-\u27bf\U0001f300-\U0001faff"
_TERM = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W{_UNSPACED}]+|[{_COMBINING_MARKS}]+)+|[{_SYMBOLS}])")
_ASCII_TERM = re.compile(r"[a-z0-9_]+|\$")
"""All that `_TERM` can find in folded ASCII, in a third of the time."""


def folded(text: str) -> str:
    return normalized("NFKC", text).casefold()


def terms_of(text: str | None) -> list[str]:
    """Splits text into words, or into characters and their pairs in scripts without spaces."""
    if (text := folded(text or "")).isascii():
        return [_of_digits(word) if word.isdigit() else word for word in _ASCII_TERM.findall(text)]
    terms: list[str] = []
    for run, word in _TERM.findall(text):
        if run:
            terms += run
            terms += [run[start : start + 2] for start in range(len(run) - 1)]
        else:
            terms.append(_of_digits(word) if word.isdigit() else word)
    return terms


def _of_digits(digits: str) -> str:
    """Masks a long number: phone and order numbers never recur, but that there is one does."""
    return "#" * min(len(digits), 12) if len(digits) >= 5 else digits


@dataclass
class Bag:
    """How often each row holds each of `terms`, as a sparse matrix's arrays: SciPy's object is slow to make."""

    terms: list[str]
    starts: Array
    """Where each row's entries begin, and lastly their number."""
    indices: Array
    counts: Array
    texts: Array | None = None
    """The rows as they were written, if they are text."""

    @classmethod
    def of(cls, rows: Iterable[Iterable[str]], texts: Sequence[str | None] | None = None) -> "Bag":
        index_of: dict[str, int] = defaultdict(count().__next__)
        # Converting lists at the end would hold the GIL for as long as that takes.
        starts, indices, counts = array("i", [0]), array("i"), array("d")
        for row in map(Counter, rows):
            indices.extend(map(index_of.__getitem__, row))
            counts.extend(row.values())
            starts.append(len(indices))
        arrays = np.frombuffer(starts, np.int32), np.frombuffer(indices, np.int32), np.frombuffer(counts)
        return cls(list(index_of), *arrays, None if texts is None else np.array(texts, object))

    @classmethod
    def from_matrix(cls, terms: list[str], matrix: Matrix, texts: Array | None = None) -> "Bag":
        return cls(terms, matrix.indptr, matrix.indices, matrix.data, texts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def matrix(self) -> Matrix:
        """Shares this bag's arrays."""
        return sparse.csr_array((self.counts, self.indices, self.starts), shape=(len(self), len(self.terms)))

    def take(self, rows: Array | slice) -> "Bag":
        return Bag.from_matrix(self.terms, self.matrix[rows], None if self.texts is None else self.texts[rows])
