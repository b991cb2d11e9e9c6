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
def test_a_client_learns_to_balance_the_pole(example):
    assert int(re.findall(r"(\d+) steps", example("rl_cartpole"))[-1]) >= 475


@pytest.mark.system
def test_the_control_worlds_are_solved(example):
    printed = example("rl_control")
    assert printed.count(": solved after") == len(re.findall(r"scores -?\d+", printed)) == 3


@pytest.mark.system
def test_self_play_finds_the_known_moves(example):
    assert example("rl_self_play").splitlines() == [
        "against any opponent, at worst: 0 as X, 0 as O",
        "on X........ it plays square 4",
        "on XX..O.... it plays square 2",
        "on XX.OO.... it plays square 2",
        "Nim is lost by whoever faces 4 8 12 16 20",
    ]
