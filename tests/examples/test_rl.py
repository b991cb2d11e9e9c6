import re

import pytest


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("one_update", ["new Q    = 10 + 0.2 × 5.8 = 11.16"]),
        ("epsilon_greedy", ["ε = 0.3: up 0.800, down 0.100, left 0.100", "ε = 0.05: up 0.967, down 0.017, left 0.017"]),
        ("line_world", ["after episode 100: 7.29, 8.1, 9, 10", "exact: 7.29, 8.1, 9, 10"]),
        ("maze", ["↓ . # → → → ↓", "16 steps"]),
        ("adverts", ["young: show games", "old: show garden"]),
    ],
)
def test_an_example_prints_its_figures(example, name, lines):
    assert set(lines) <= set(example(f"rl_{name}").splitlines())


def test_on_the_cliff_the_shorter_way_is_the_worse_one_while_exploring(example):
    q_greedy, q_exploring, sarsa_greedy, sarsa_exploring = map(int, re.findall(r"-\d+", example("rl_cliff")))
    assert (q_greedy, sarsa_greedy) == (-13, -15)
    assert sarsa_exploring > q_exploring + 15


@pytest.mark.system
def test_the_pole_stays_up_far_longer_than_by_chance(example):
    by_chance, learned = map(int, re.findall(r"(\d+) steps", example("rl_cartpole")))
    assert by_chance < 30
    assert learned > 150
