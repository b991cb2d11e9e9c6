"""The words and signs that mark a cell as a note, a unit or a column's name, where its row's shape leaves a doubt."""

import re
from collections.abc import Sequence

from app.tables.values.cells import MISSING_WORDS

COMMENT = re.compile(r"#+(?:\s|$)")
_MARKED_NOTE = re.compile(
    r"(?i)[#*†‡©※①-⑩]|[-=_]{3}|[(\[（].*[)\]）]|\d\d?[).、] ?[^\W\d]|.{0,40}(?:：|\D:)$"
    r"|(?:notes?|sources?|end of|page \d|generated|exported|printed|copyright)\b"
    r"|[附备備]?[注註]\W|.{0,4}[来來]源|说明|制表人|(?:data|制表|审核|导出|打印|单位).{0,3}[:：]"
)
_HAS_COLON = re.compile(r".{0,40}(?:：|\D:(?!//))")
_SYMBOL = (
    r"[kMGmcdhnµμu]?(?:m|g|s|l|L|t|W|Wh|V|A|Ah|J|N|Pa|Hz|B|K|mol|bar|cal|Ω)[-^]?[123²³]?|[%‰°℃℉$€£¥㎡]|[°º] ?[CF]|h|d"
    r"|(?i:deg(?:rees?)? ?[CFTN]?|pp[mbt]|rpm|psi|mph|kph|dba?|mmhg|bpm|lbs?|oz|ft|in|mi|ha|pcs|sec|min|hr|yr|mo|dy|mn"
    r"|(?:second|minute|hour|day|year|volt|meter|metre|tonne|unit|person|thousand|million|dollar)s?|percent"
    r"|usd|eur|gbp|cny|rmb|jpy|utc|ts|rn|avg|smp|tot)"
    r"|[十百千万萬亿億]*(?:[美欧港日]?元|人次?|吨|噸|个|個|件|台|户|次|岁|歲|天|小时|分钟?|秒|度|升|亩|公[里斤顷]"
    r"|[平立]方(?:米|公里)|[千厘毫]?[米克]|千瓦时?|单位)"
)
_UNIT = re.compile(
    rf"(?:{_SYMBOL})(?:[ /·*.](?:{_SYMBOL})){{0,3}}|[(\[（].*[)\]）]|[-=_+: ]+|\d+[sdn]"
    r"|(?i:(?:yy|yyyy|mm|dd|hh|ss)(?:[-/.: ](?:yy|yyyy|mm|dd|hh|ss))+|int(?:eger)?|float|double|string|numeric)"
)
_NAME_WORD = re.compile(
    r"(?i)(?<![a-z])(?:name|id|code|date|time|year|month|amount|price|cost|value|total|count|number|quantity|qty|sales"
    r"|balance|score|rate|age|weight|height|mean|estimate|city|country|region|type|description"
    r"|length|width|depth|size|distance|speed|temp(?:erature)?|voltage|wavelength|frequency|day|index)s?(?![a-z])"
    r"|姓名|名[称稱]|[编編序][号號]|代[码碼]|日期|[时時][间間]|年[份度龄齡]|月份|[金余餘][额額]|[数數销銷]量|[单單总總][价價]|[价價]格"
    r"|收入|支出|成[绩績]|人[口数數]|地[区區]|城市|[类類]型"
)
_IN_PLACE_OF_VALUE = re.compile(
    r"ND|BDL|TB[ACD]|DN[FS]|DSQ|< ?LO[DQ]|[优良差]|缺考|缓考|免修|作弊|请假|待定|保密|未.{1,2}|不?[合及]格"
    r"|(?i:absent|excused|pending|withheld|suppressed|refused|n\.[ad]\.|not (?:\w+ed|known|available|applicable))"
)
_TITLE_WORD = re.compile(
    r"(?i)\b(?:report|survey|statement|summary|results|experiment|table \d)|报[表告]|(?:统计|明细|汇总)表"
)
_DETAIL_LABEL = re.compile(
    r"(?i)(?:account|currency|customer|holder|branch|bank|period|operator|instrument|station|department|teacher|class"
    r"|iban|title|source|unit|mode|method|(?:\w+ )?notes)(?: \w+){0,2}"
    r"|户名|[账帐卡]号|账户.{0,2}|币种|开户.{1,2}|客户.{0,2}|期间|单位|部门|班级|制表人"
)


def is_marked_note(text: str) -> bool:
    """Whether the text starts as only a note does, as in `Source: census`, `* provisional` and `(31 rows)`."""
    return bool(_MARKED_NOTE.match(text[:200])) and text not in MISSING_WORDS and bool(text.strip("*"))


def is_note(text: str) -> bool:
    """Whether the text is a marked note or has a colon. So has a title such as `Alien: Romulus`."""
    return is_marked_note(text) or bool(_HAS_COLON.match(text))


def is_sentence(text: str) -> bool:
    return text.count(" ") > 2 or text.endswith("。") or (len(text) > 12 and not text.isascii())


def is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(?:19|20)\d\d", cell))


def is_latin(text: str) -> bool:
    return not re.search(r"[^\W\0-\u02ff]", text)


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell[:80].lstrip("#")))


def has_name_word(cell: str, whole: bool = False) -> bool:
    """Whether the cell has a word that is common in column names, or with `whole`, is nothing else."""
    return bool((_NAME_WORD.fullmatch if whole else _NAME_WORD.search)(cell[:80]))


def has_title_word(cell: str) -> bool:
    return bool(_TITLE_WORD.search(cell[:80]))


def replaces_value(cell: str) -> bool:
    """Whether the cell says why a row has no number there, as `absent` and `TBD` do."""
    return bool(_IN_PLACE_OF_VALUE.fullmatch(cell))


def is_detail_label(cell: str) -> bool:
    return bool(_DETAIL_LABEL.fullmatch(cell))


def are_details(cells: Sequence[str]) -> bool:
    """Whether labels and their values alternate, as in `Account, Savings, Currency, EUR`."""
    labels, values = ([*map(is_detail_label, cells[start:20:2])] for start in (0, 1))
    return sum(labels) > 1 and not any(values)


def states_details(cells: Sequence[str]) -> bool:
    """As `are_details`, if a long number or a currency shows that the row is no header with such names."""
    return are_details(cells) and any(
        re.search(r"\d{5}|^(?:USD|EUR|GBP|CNY|RMB|HKD|JPY|人民币)$", cell) for cell in cells
    )
