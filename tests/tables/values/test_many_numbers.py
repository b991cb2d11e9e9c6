"""A long column is parsed by the shapes of its cells, and a short one cell by cell."""

import random

import polars as pl
import pytest

from app.tables.values.numbers import parse_number, read_numbers


def spelling(chance):
    def digits(n):
        return "".join(chance.choices("0012345789", k=n))

    group = chance.choice(["", ",", ".", " ", "'", "，"])
    whole = group.join(
        [digits(chance.randint(0, 3)), *map(digits, chance.choices([3, 3, 3, 2], k=chance.randint(0, 4)))]
    )
    parts = [
        chance.choice(["", "", "-", "+", "−", "¥", "￥", "-$", "€ -", "x"]),
        whole,
        chance.choice(["", ".", ",", "．"]) + digits(chance.randint(0, 6)),
        chance.choice([""] * 8 + ["e2", "５", "万", "亿"]),
        chance.choice(["", "", "-", "%", "元", " €"]),
    ]
    return chance.choice(["{}", "{}", "{}", "({})", "（{}）"]).format("".join(parts))


@pytest.mark.parametrize("decimal", ".,")
def test_both_ways_agree(decimal):
    chance = random.Random(0)
    cells = [spelling(chance) for _ in range(20_000)]
    numbers = [parse_number(cell, decimal) for cell in cells]
    assert sum(map(bool, numbers)) > 2_000
    found = read_numbers(pl.Series([*cells, None]), decimal)
    assert found.values.to_list() == [number and number.value for number in numbers] + [None]
    assert (found.units, found.accounting) == ({number.unit for number in numbers if number}, True)


@pytest.mark.parametrize(
    ("cell", "decimal", "value", "unit"),
    [
        ("¥1,234.56", ".", 1234.56, "¥"),
        ("(1.234,50 €)", ",", -1234.5, "€"),
        ("12.3%", ".", 0.123, "%"),
        ("-1.1万元", ".", -11_000, "元"),
        ("2,000-", ".", -2_000, ""),
    ],
)
def test_a_long_column_of_amounts(cell, decimal, value, unit):
    found = read_numbers(pl.Series([cell] * 2_000), decimal)
    assert (set(found.values), found.units) == ({value}, {unit})
