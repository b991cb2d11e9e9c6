"""Recognises columns of ids by their names."""

import re

import polars as pl

from app.tables.table import Table

MANY_IDS = 50
"""From this many values on, ids stand for entities, and new rows will bring new ones."""
NEARLY_EVERY_ROW = 0.9
_ENTITIES = (
    "account acct batch branch buyer card client company contract cust customer dept device driver emp employee firm "
    "household invoice item loan lot machine member merchant order participant patient person policy product school "
    "seller sensor serial shop sku staff station store student subject supplier ticket user vehicle vendor"
)
ENTITY_WORDS = frozenset(_ENTITIES.split())
_PERSON = re.compile(
    "(?:account|applicant|borrower|buyer|client|customer|driver|employee|guest|household|member|participant|patient|"
    "person|player|respondent|student|subject|user)(?:name)?|email|nickname|"
    "(?:[客用]户|顾客|会员|买家|患者|病人|员工|学生|司机|(?:借款|申请|投保|被保险?|持卡|收货|收件)人)+(?:名称?|姓名|昵称)?|"
    "姓名|昵称|邮箱|手机号码?|身份证"
)
_PHONE = re.compile("(?:phone|mobile|^tel)(?:number|no)?$|(?:手机|电话)号?$")
_PHONE_DIGITS = 10, 13
_ID_ENDING = re.compile(
    "(?:[编序学工单账帐卡证批行]号|(?:客户|会员|用户|门店|病历|病案|住院|批次|合同|借据|流水|档案|车牌)号|[号编代]码|[編序]號|番号)$"
)
_ID_WORDS = {"id", "uid", "uuid", "guid"}
_AFTER_AN_ENTITY = {"id", "no", "nr", "nbr", "number", "key", "code"}
"""Without an entity before them, these also name quantities: NO is a gas."""
_AGGREGATES = {"n", "num", "count", "cnt", "distinct", "total", "sum", "avg", "mean", "age", "length"}
_ENDS_LIKE_A_WORD = re.compile(r"(?:[abclmopuv]|gr|br|dr|ar|rig|res|ch|^k|sk|[ne]k)id$")


def words_of(name: str) -> list[str]:
    """Splits a name like `userId` or `USER_ID` into lower-case words. Other scripts stay in runs."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\dA-Za-z_]+", name)]


def in_words(name: str) -> str:
    """Respells a name like `orderDate` as `order date`."""
    return " ".join(words_of(name))


def is_id_name(name: str) -> bool:
    words = words_of(name)
    if not words or _AGGREGATES & {words[0], words[-1]}:
        return False
    last = words[-1]
    if last in _ID_WORDS or _ID_ENDING.search(last) or (words[0] == "id" and last.isascii()):
        return True
    tail = last if last not in _AFTER_AN_ENTITY else "".join(words[-2:])
    if any(tail.endswith(ending) and tail.removesuffix(ending) in ENTITY_WORDS for ending in _AFTER_AN_ENTITY):
        return True
    return last.endswith("id") and not _ENDS_LIKE_A_WORD.search(last)


def names_people(name: str) -> bool:
    return _PERSON.fullmatch("".join(words_of(name))) is not None


def holds_ids(table: Table, name: str) -> bool:
    """Returns whether a column has whole numbers or labels under a name like an id's."""
    if table.types[name] != "category" and table.column(name).dtype != pl.Int64:
        return False
    if is_id_name(name):
        return True
    # With a few values, `student` or `member` says whether someone is one.
    return (names_people(name) or _holds_phones(table, name)) and table.values(name).n_unique() >= MANY_IDS


def _holds_phones(table: Table, name: str) -> bool:
    """Tells telephone numbers by their length from counts of telephones, and from the names of their models."""
    if not _PHONE.search("".join(words_of(name))):
        return False
    digits = table.present(name).cast(pl.String).str.count_matches("[0-9*]")
    return bool(digits.is_between(*_PHONE_DIGITS).sum() >= NEARLY_EVERY_ROW * len(digits))


def holds_entities(table: Table, name: str) -> bool:
    """Returns whether a column has many ids that repeat."""
    if not holds_ids(table, name):
        return False
    values = table.present(name)
    return MANY_IDS <= values.n_unique() <= NEARLY_EVERY_ROW * len(values)
