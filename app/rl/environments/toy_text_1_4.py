"""The transition tables of Gymnasium 1.4's toy-text worlds, computed without Gymnasium.

A session of stored format 1 holds only its world's id and options, and a later Gymnasium may have dropped that id or
changed its table. Nothing here may change, not even the order of outcomes, which decides what a random number draws.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

from app.rl.environments.toy_text import CLIFF_ACTIONS, LAKE_ACTIONS, TAXI_ACTIONS, Outcome, ToyTable

_Square = tuple[int, int]

_MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
_LAKES = {
    "4x4": ["SFFF", "FHFH", "FFFH", "HFFG"],
    "8x8": ["SFFFFFFF", "FFFFFFFF", "FFFHFFFF", "FFFFFHFF", "FFFHFFFF", "FHHFFFHF", "FHFFHFHF", "FFFHFFFG"],
}

_TAXI_STOPS = [(0, 0), (0, 4), (4, 0), (4, 3)]
_IN_TAXI = len(_TAXI_STOPS)
_WALLS_EAST_OF = {(0, 1), (1, 1), (3, 0), (4, 0), (3, 2), (4, 2)}
# For south, north, east and west: the move itself, then the moves to its left and to its right.
_TAXI_MOVES = [("down", "right", "left"), ("up", "left", "right"), ("right", "up", "down"), ("left", "down", "up")]


def _moved(square: _Square, direction: str, shape: tuple[int, int]) -> _Square:
    (row, column), (down, right) = square, _MOVES[direction]
    return min(max(row + down, 0), shape[0] - 1), min(max(column + right, 0), shape[1] - 1)


def _grid_transitions(
    shape: tuple[int, int],
    actions: Sequence[str],
    chances: dict[int, float],
    enter: Callable[[int], tuple[int, float, bool]],
) -> dict[int, dict[int, list[Outcome]]]:
    """`chances` is keyed by quarter turns from the action. `enter` gives a square's next state, reward and end."""

    def outcome(state: int, direction: int, chance: float) -> Outcome:
        row, column = _moved(divmod(state, shape[1]), actions[direction % 4], shape)
        return chance, *enter(row * shape[1] + column)

    return {
        state: {action: [outcome(state, action + turn, p) for turn, p in chances.items()] for action in range(4)}
        for state in range(shape[0] * shape[1])
    }


def _frozen_lake(
    max_steps: int,
    map_name: str,
    desc: list[str] | None = None,
    is_slippery: bool = True,
    success_rate: float = 1 / 3,
    reward_schedule: Sequence[float] = (1, 0, 0),
) -> ToyTable:
    rows = desc or _LAKES[map_name]
    letters, shape, slip = "".join(rows), (len(rows), len(rows[0])), (1 - success_rate) / 2
    rewards = dict(zip("GHFS", [*reward_schedule, reward_schedule[2]], strict=True))
    chances = {-1: slip, 0: success_rate, 1: slip} if is_slippery else {0: 1.0}
    transitions = _grid_transitions(
        shape, LAKE_ACTIONS, chances, lambda state: (state, rewards[letters[state]], letters[state] in "GH")
    )
    for state, letter in enumerate(letters):
        if letter in "GH":
            transitions[state] = {action: [(1.0, state, 0, True)] for action in range(4)}
    starts = [state for state, letter in enumerate(letters) if letter == "S"]
    return ToyTable(transitions, starts, LAKE_ACTIONS, max_steps, shape)


def _cliff_walking(is_slippery: bool = False) -> ToyTable:
    shape, start, goal = (4, 12), 36, 47

    def enter(state: int) -> tuple[int, float, bool]:
        return (start, -100, False) if start < state < goal else (state, -1, state == goal)

    chances = dict.fromkeys([-1, 0, 1], 1 / 3) if is_slippery else {0: 1.0}
    return ToyTable(_grid_transitions(shape, CLIFF_ACTIONS, chances, enter), [start], CLIFF_ACTIONS, None, shape)


def _taxi(is_rainy: bool = False, rainy_probability: float = 0.8) -> ToyTable:
    situations = product(product(range(5), range(5)), range(_IN_TAXI + 1), range(len(_TAXI_STOPS)))
    states = {situation: state for state, situation in enumerate(situations)}
    drift = (1 - rainy_probability) / 2
    chances = [rainy_probability, drift, drift] if is_rainy else [1.0]

    def drive(square: _Square, passenger: int, destination: int, directions: Sequence[str]) -> list[Outcome]:
        squares = [_driven(square, direction) for direction in directions]
        if squares[0] == square:  # A taxi that is blocked does not drift either.
            squares = [square] * 3
        return [(p, states[to, passenger, destination], -1, False) for p, to in zip(chances, squares, strict=False)]

    transitions = {}
    for (square, passenger, destination), state in states.items():
        stop = _TAXI_STOPS.index(square) if square in _TAXI_STOPS else None
        pickup: Outcome = (1.0, state, -10, False)
        dropoff = pickup
        if stop == passenger:
            pickup = (1.0, states[square, _IN_TAXI, destination], -1, False)
        if stop is not None and passenger == _IN_TAXI:
            dropoff = (1.0, states[square, stop, destination], 20 if stop == destination else -1, stop == destination)
        drives = [drive(square, passenger, destination, directions) for directions in _TAXI_MOVES]
        transitions[state] = dict(enumerate([*drives, [pickup], [dropoff]]))
    starts = [state for (_, passenger, destination), state in states.items() if _IN_TAXI != passenger != destination]
    return ToyTable(transitions, starts, TAXI_ACTIONS, 200, None)


def _driven(square: _Square, direction: str) -> _Square:
    ahead = _moved(square, direction, (5, 5))
    return square if ahead[0] == square[0] and min(square, ahead) in _WALLS_EAST_OF else ahead


TABLES: dict[str, Callable[..., ToyTable]] = {
    "FrozenLake-v1": partial(_frozen_lake, 100, map_name="4x4"),
    "FrozenLake8x8-v1": partial(_frozen_lake, 200, map_name="8x8"),
    "CliffWalking-v1": _cliff_walking,
    "CliffWalkingSlippery-v1": partial(_cliff_walking, is_slippery=True),
    "Taxi-v4": _taxi,
}
"""By id, a function from the world's options to its table."""
