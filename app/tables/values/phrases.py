"""Tells short phrases, such as the titles of courses or products, from the names of people and places."""

import re
from collections import Counter
from collections.abc import Callable
from statistics import fmean

_HAN = re.compile("[\u3400-\u9fff]+")
_WORD = re.compile(r"(?<![\w@.])[^\W\d_]{2,}(?:['’-][^\W\d_]+)*(?![\w@])")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HEADS_OF_PHRASES = _words(
    "title headline heading subject topic course product item article book movie film song description desc summary "
    "comment note memo query question keyword job position occupation role dish recipe task text"
)
_HEADS_OF_NAMES = _words(
    "person people customer client user username author artist actor actress director player student teacher employee "
    "manager owner contact patient passenger driver member winner candidate instructor coach fullname surname full "
    "first last nombre nom nome city town village county country state province region district place location address "
    "street station airport school college university hospital company team rownames"
)
_CHINESE_HEAD_OF_PHRASES = re.compile("标题|標題|题目|主题|课程|課程|商品|产品|產品|书名|描述|职位|岗位|摘要")
_CHINESE_HEAD_OF_NAMES = re.compile("姓名|作者|客户|用户|学生|教师|员工|地址|地区|城市|学校|公司|单位|人$")
_CHINESE_PLACE = re.compile("[省市县縣区區州旗镇鎮乡鄉村路街道号號站]$|大学$|学院$|中学$|小学$|医院$|公司$")
_IN_NAMES = _words(
    "mr mrs ms miss master dr prof rev sir jr sr john james robert michael william david richard joseph thomas charles "
    "george paul peter mark daniel edward henry frank jack tom bob bill jim joe mike chris steve mary elizabeth anna "
    "ann anne maria sarah susan margaret linda jennifer emma jane jose josé juan carlos luis jean hans ali mohammed "
    "smith johnson jones williams miller garcia lee wang li zhang liu chen kim nguyen singh kumar "
    "north south east west san santa saint st fort port mount lake river creek valley island islands springs heights "
    "beach bay city county township district province republic street road rd avenue ave lane drive boulevard "
    "university college airport station hospital museum park inc ltd llc corp gmbh"
)
_WITH_REGION = re.compile(r",|\b[A-Z]{2}\)?$")
"""Smith, John; Austin, Texas; Austin (TX)."""
_PARTICLES = _words("de del della di da do dos du la le el al van von der den ter bin ibn upon am an im sur en")
_ENGLISH_ENDING = re.compile(r".{3,}(?:ing|tion|sion|ment|ness|ics|ogy|ity|ive|ous|ful|less|able|ical|ced|als|ist)s?")


def are_phrases(name: str, texts: list[str]) -> bool:
    """Whether distinct, short texts have words that recur, and are not names. `name` is the column's."""
    chinese = ["".join(_HAN.findall(text)) for text in texts]
    if 2 * sum(map(bool, chinese)) > len(texts):
        return _are_chinese_phrases(name, chinese)
    words = [_WORD.findall(text) if " " in text else [] for text in texts]
    if fmean(map(len, words)) < 1.5 or not _recur([set(map(str.lower, each)) for each in words]):
        return False

    def share(fits: Callable[[str], object]) -> float:
        return fmean(any(map(fits, each)) for each in words)

    head = [
        word.lower().removesuffix("s") if word.lower() not in _HEADS_OF_NAMES else word.lower()
        for word in _NAME_WORD.findall(name)
    ]
    # The last word decides: a book's author is a person, and a customer's comment is not.
    if telling := [word for word in head if word in _HEADS_OF_PHRASES or word in _HEADS_OF_NAMES]:
        return telling[-1] in _HEADS_OF_PHRASES
    if (
        share(lambda word: word.lower() in _IN_NAMES) >= 0.2
        or fmean(bool(_WITH_REGION.search(text)) for text in texts) > 0.5
    ):
        return False
    if share(lambda word: word.islower() and word not in _PARTICLES) >= 0.25 and not all(map(str.islower, texts)):
        return True
    if share(lambda word: _ENGLISH_ENDING.fullmatch(word.lower())) >= 0.25:
        return True
    return "name" not in head and (fmean(map(len, words)) >= 2.8 or all(map(str.islower, texts)))


def _are_chinese_phrases(name: str, texts: list[str]) -> bool:
    if not _recur([{text[start : start + 2] for start in range(len(text) - 1)} for text in texts]):
        return False
    if _CHINESE_HEAD_OF_NAMES.search(name):
        return False
    # A person's name has two or three characters.
    is_long, of_places = fmean(map(len, texts)) >= 3.5, fmean(bool(_CHINESE_PLACE.search(text)) for text in texts)
    return bool(_CHINESE_HEAD_OF_PHRASES.search(name)) or (is_long and of_places < 0.3)


def _recur(rows: list[set[str]]) -> bool:
    """Whether most rows have a word that some other rows have too, but not all of them."""
    counts = Counter(word for row in rows for word in row)
    return fmean(any(2 < counts[word] < 0.9 * len(rows) for word in row) for row in rows) >= 0.4
