"""Input past a limit is refused by name, by a server that has too little memory to try it."""

import re

import pytest

from app.limits import Limits
from app.settings import Settings
from tests.support.server import ROOT
from tests.system.limits.cases import LONG_TEXT, SIZES, WAITS, check_refusal, each_case, points

LIMITS = {
    "max_body_bytes": 2**25,
    "max_unpacked_bytes": 2**26,
    "max_reading_bytes": 2**29,
    "max_json_values": 1_000_000,
    "max_reply_cells": 1_500_000,
    "max_rules": 10_000,
    "max_rl_evaluation_steps": 100_000,
}
"""Lower than the defaults, which are more than the cap or would be slow to reach. The rest stay."""

TESTED_WITH_THEIR_FEATURE = [
    "max_worker_bytes",
    "max_loaded_bytes",
    "max_rl_loaded_bytes",
    "max_rl_pending_decisions",
    "max_rl_bandit_values",
    "memory_bytes",
    "max_memory_wait_seconds",
]


@pytest.mark.parametrize(("limit", "name"), each_case(SIZES))
def test_past_a_limit(capped, limit, name):
    check_refusal(capped, limit, SIZES[limit][name](capped))


def test_every_limit_is_stated_and_has_a_case(capped):
    assert capped.get("/v1/limits") == Settings(**LIMITS).limits.model_dump()
    assert sorted([*SIZES, *WAITS, *TESTED_WITH_THEIR_FEATURE]) == sorted(Limits.model_fields)
    others = "".join(file.read_text() for file in ROOT.glob("tests/**/test_*.py") if file.parent.name != "limits")
    assert [name for name in TESTED_WITH_THEIR_FEATURE if not re.search(rf'\b{name}(=|": )', others)] == []


def test_blank_lines_in_a_wide_table_take_no_room(capped):
    row = "1," * 999 + "1\n"
    assert capped.post("/v1/datasets?header=false", content=row + "\n" * 200_000 + row)["n_rows"] == 2


@pytest.mark.parametrize(
    "step",
    [
        {"op": "sort", "by": ["x1"] * 50_000},
        *({"op": op, "columns": ["x1"] * 50_000} for op in ("drop_duplicates", "standardize")),
    ],
    ids=lambda step: step["op"],
)
def test_a_column_that_is_named_many_times_costs_as_one(capped, step):
    assert capped.post(f"/v1/datasets/{points(capped, 100_000)}/derive", {"steps": [step]})["n_rows"] == 100_000


def test_a_list_of_wrong_values_makes_one_error(capped):
    problem = capped.refusal("/v1/metrics/classification", {"y_true": [None] * 900_000, "y_pred": [1]})
    assert [fault["pointer"] for fault in problem["errors"]] == ["/y_true/0"]


def test_a_key_that_is_named_many_times_is_taken_once(capped):
    dataset = capped.post("/v1/datasets", {"columns": ["a"] * 10_000, "rows": [{"a": LONG_TEXT}]})
    assert [column["name"] for column in dataset["columns"]] == ["a"]


def test_a_row_of_many_cells_with_line_breaks(capped):
    row = ",".join(['"' + "a\n" * 400 + ',"'] * 1_000)
    assert capped.post("/v1/datasets?header=false&delimiter=comma", content=row)["n_rows"] == 1


def test_an_integer_beyond_64_bits_in_a_request_keeps_its_digits(capped):
    dataset = capped.post("/v1/datasets", {"rows": [{"id": 2**70 + 1}]})
    assert capped.get(f"/v1/datasets/{dataset['id']}/rows")["items"] == [{"id": str(2**70 + 1)}]


def test_an_endless_run_of_accents(capped):
    dataset = capped.post("/v1/datasets?header=true", content="text\ne" + "\u0301\u0316" * 300_000)
    (row,) = capped.get(f"/v1/datasets/{dataset['id']}/rows")["items"]
    assert row["text"] == "é" + "\u0316" * 300_000 + "\u0301" * 299_999
