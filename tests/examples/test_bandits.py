import re

import pytest


@pytest.mark.system
def test_the_scarce_advert_goes_mostly_to_phones(example):
    shoes, books, on_phones = map(int, re.findall(r"(\d+) times", example("bandit_adverts")))
    assert (shoes <= 2000, shoes + books) == (True, 10_000)
    assert on_phones > 1200  # Whoever comes first would give 500.


def test_the_log_teaches_whom_to_show_what(example):
    printed = example("bandit_log")
    old, new, margin = map(float, re.findall(r"([\d.]+)%", printed))
    assert (old, new) == (pytest.approx(3.5, abs=0.6), pytest.approx(6, abs=2 * margin))
    assert printed.endswith("at 25: show games\nat 65: show garden\n")
