"""Work that takes too long, or finds its queue full, is refused by the limit's name."""

import pytest

from tests.system.limits.cases import WAITS, check_refusal, each_case

LIMITS = {name: 0.001 if name.endswith("_seconds") else 1 for name in WAITS}


@pytest.mark.parametrize(("limit", "name"), each_case(WAITS))
def test_past_a_limit(capped, limit, name):
    check_refusal(capped, limit, WAITS[limit][name](capped))
