"""learnd's own copies of the tables are those of Gymnasium 1.4, outcome for outcome."""

import gymnasium
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.rl.environments.toy_text import GymnasiumEnvironment
from app.rl.environments.toy_text_1_4 import TABLES

pytestmark = pytest.mark.skipif(not gymnasium.__version__.startswith("1.4."), reason="needs Gymnasium 1.4")


def check(world, **options):
    environment = GymnasiumEnvironment.model_validate({"kind": "gymnasium", "id": world, "options": options})
    assert TABLES[world](**options) == environment._installed_table()


def test_every_id_with_its_defaults():
    published = {name for name, spec in gymnasium.registry.items() if "toy_text" in str(spec.entry_point)}
    assert set(TABLES) == published - {"Blackjack-v1"}
    for world in TABLES:
        check(world)


@pytest.mark.parametrize(
    ("world", "options"),
    [
        ("FrozenLake-v1", {"map_name": "8x8"}),
        ("FrozenLake8x8-v1", {"map_name": "4x4"}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("CliffWalkingSlippery-v1", {"is_slippery": False}),
        ("Taxi-v4", {"is_rainy": True}),
        ("Taxi-v4", {"is_rainy": True, "rainy_probability": 0.35}),
        ("Taxi-v4", {"rainy_probability": 0.35}),
    ],
)
def test_options(world, options):
    check(world, **options)


@st.composite
def lakes(draw):
    width = draw(st.integers(1, 4))
    rows = draw(st.lists(st.text("SFHG", min_size=width, max_size=width), max_size=3))
    return draw(st.permutations([*rows, "S".ljust(width, "F")]))


LAKE_OPTIONS = {
    "desc": lakes(),
    "is_slippery": st.booleans(),
    "success_rate": st.floats(0, 1),
    "reward_schedule": st.lists(st.floats(-9, 9), min_size=3, max_size=3),
}


@given(st.sampled_from(["FrozenLake-v1", "FrozenLake8x8-v1"]), st.fixed_dictionaries({}, optional=LAKE_OPTIONS))
def test_any_lake(world, options):
    check(world, **options)
