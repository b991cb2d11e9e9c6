"""The words that carry a topic: which to learn from, and which to show for a cluster."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from app.libraries import Deferred
from app.ml.arrays import Array
from app.ml.features.text import Bag, terms_of
from app.tables.values.cells import normalized

sklearn_text = Deferred("sklearn.feature_extraction.text")

_TOPICAL = {"amount", "bill", "call", "detail", "fire", "interest", "mill", "show", "system", "thick", "thin"}
_COMMON = {"did", "does", "don", "just", "ll", "said", "says", "ve"}
_PARTICLES = frozenset("的了吗呢吧啊呀哦嘛啦嗎")
"""Hardly ever part of a longer word."""
_CHINESE_FILLERS = _PARTICLES | frozenset(
    "是在和与及或也都就还又很太而但这那我你他她它们个为把被对从于之其着有一不没這們個為與還"
)
_CHINESE_FILLER_PAIRS = frozenset(
    re.findall("..", "我们你们他们这个那个一个这些就是还是但是可是而且因为所以如果已经可以没有什么怎么非常真是")
)
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")

_TERMS_SHOWN = 8
_TERMS_WEIGHED = 40
_TEXTS_READ = 300
_LONGEST_WORD = 6
_ALWAYS = 0.75


def is_filler(term: str) -> bool:
    is_english_filler = term in _COMMON or (term in sklearn_text.ENGLISH_STOP_WORDS and term not in _TOPICAL)
    if is_english_filler or term in _CHINESE_FILLERS or term in _CHINESE_FILLER_PAIRS:
        return True
    return (len(term) == 1 and term.isascii()) or not _PARTICLES.isdisjoint(term)


def topical(bag: Bag) -> Bag:
    """Removes stop words, which make all rows alike, unless there is nothing else."""
    kept = [at for at, term in enumerate(bag.terms) if not is_filler(term)]
    return Bag.from_matrix([bag.terms[at] for at in kept], bag.matrix[:, kept]) if kept else bag


def cluster_terms(texts: Sequence[str], labels: Array, clusters: Sequence[int]) -> list[list[str]]:
    """For each of `clusters`, the words that its texts hold most often beyond what the others do."""
    bag = Bag.of(map(terms_of, texts))
    holds = (bag.matrix > 0).astype(np.float64)
    overall = np.asarray(holds.sum(axis=0))
    is_readable = np.array([_is_readable(term) for term in bag.terms], bool)
    shown = []
    for cluster in clusters:
        rows = np.flatnonzero(labels == cluster)
        counts = np.asarray(holds[rows].sum(axis=0))
        inside, outside = counts / max(len(rows), 1), (overall - counts) / max(len(texts) - len(rows), 1)
        # A term in one row of many describes that row, not the cluster.
        counts_for_cluster = is_readable & (counts >= min(2, counts[is_readable].max(initial=0)))
        weights = counts_for_cluster * (inside - outside) * np.sqrt(counts / np.maximum(overall, 1))
        best = np.argsort(-weights, kind="stable")[:_TERMS_WEIGHED]
        own = normalized("NFKC", "\n".join(texts[row] for row in rows[:_TEXTS_READ]))
        shown.append(_words([bag.terms[at] for at in best if weights[at] > 0], own))
    return shown


def _is_readable(term: str) -> bool:
    is_fragment = len(term) == 1 and _UNSPACED.match(term)
    return not (is_filler(term) or is_fragment or term.startswith("#") or term.isdigit())


def _words(terms: Sequence[str], text: str) -> list[str]:
    """Returns the terms to show. A pair of Chinese characters is first extended to the word that it is part of."""
    words: list[str] = []
    for term in terms:
        if not _UNSPACED.match(term):
            words.append(term)
        elif (word := _whole_word(term, text)) and not _overlaps(word, words, text):
            words.append(word)
        if len(words) == _TERMS_SHOWN:
            break
    return words


def _whole_word(pair: str, text: str) -> str | None:
    word = pair
    while len(word) < _LONGEST_WORD and (longer := _with_constant_neighbour(word, text)):
        word = longer
    # A word does not begin or end with "in" or "and": the pair lay across two words.
    return None if {word[0], word[-1]} & set("是在和与及或也都就还又而但这那把被") else word


def _with_constant_neighbour(word: str, text: str) -> str | None:
    if (n_found := text.count(word)) < 2:
        return None
    for pattern in (f"(?=(.{word}))", f"(?=({word}.))"):
        for longer, count in Counter(re.findall(pattern, text)).most_common(1):
            added = longer.replace(word, "", 1)
            if count >= _ALWAYS * n_found and _UNSPACED.match(added) and added not in _CHINESE_FILLERS:
                return str(longer)
    return None


def _overlaps(word: str, words: Sequence[str], text: str) -> bool:
    """Whether it repeats a word that is already shown, or mostly occurs across the edge of one."""
    if any(word in other or other in word for other in words):
        return True
    rest = text
    for other in words:
        rest = rest.replace(other, " ")
    return rest.count(word) < text.count(word) / 2
