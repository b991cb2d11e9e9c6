"""Two players: self-play, and minimax."""

from functools import cache

import numpy as np
import pytest
from pytest import approx

from app.errors import InvalidInput
from app.rl.planning import shortfall_warnings
from app.rl.requests import EvaluateRequest, TrainRequest
from app.rl.training import Training
from tests.rl.worlds import EXTERNAL, everything, greedy, learn, mdp, new_session, reloaded, step, train

TIC_TAC_TOE = {"kind": "tic_tac_toe"}
LINES = ("012", "345", "678", "036", "147", "258", "048", "246")


def game(*moves):
    return mdp(*moves) | {"players": 2}


def nim(heap):
    """Take one to three, and whoever takes the last wins."""
    takes = [(left, take) for left in range(heap, 0, -1) for take in (1, 2, 3) if take <= left]
    return game(*((left, take, left - take, 1, int(take == left), take == left) for left, take in takes))


def optimum(session):
    return session.prepare_optimum(30)()


@cache
def worth_of_move(board, square):
    after = board[:square] + "OX"[board.count(".") % 2] + board[square + 1 :]
    if any({after[int(each)] for each in line} == {after[square]} for line in LINES):
        return 1
    return -0.99 * max((worth_of_move(after, each) for each in range(9) if after[each] == "."), default=0)


def test_self_play_finds_the_minimax_value_of_every_move():
    session = new_session(TIC_TAC_TOE, seed=15)
    assert train(session)["stopped"] == "converged"
    table, exact = session.q_table(), optimum(session)
    assert len(table["states"]) == 5478
    offered = ~np.isnan(table["values"])
    assert offered.sum() == 16167
    expected = [worth_of_move(table["states"][row], square) for row, square in np.argwhere(offered).tolist()]
    np.testing.assert_allclose(exact["values"][offered], expected, atol=1e-12)
    np.testing.assert_allclose(table["values"][offered], expected, atol=1e-12)
    assert [exact[field] for field in ("optimal_value", "policy_value", "second_policy_value")] == [0, 0, 0]
    assert greedy(session, "XX.OO....")["action"] == 2
    played = session.prepare_evaluation(EvaluateRequest(episodes=1))()
    assert (played["mean_return"], len(played["route"])) == (0, 10)


@pytest.mark.parametrize("heap", [20, 21])
def test_nim_is_won_by_leaving_a_multiple_of_four(heap):
    session = new_session(nim(heap))
    train(session)
    assert all(greedy(session, left)["action"] == left % 4 for left in range(1, heap + 1) if left % 4)
    exact, value = optimum(session), 0.99**10 if heap == 21 else -(0.99**9)
    assert [exact["optimal_value"], exact["policy_value"], exact["second_policy_value"]] == approx(
        [value, value, -value]
    )
    assert session.prepare_evaluation(EvaluateRequest())()["mean_return"] == np.sign(value)


def test_a_game_without_chance_is_learned_at_full_rate_and_one_that_has_not_settled_says_so():
    assert new_session(nim(5)).agent.alpha == 1
    duel = new_session(game(("aim", "shoot", "end", 1 / 3, 1, True), ("aim", "shoot", "aim", 2 / 3)))
    assert duel.agent.alpha == "visits"
    for request, codes in ((TrainRequest(tolerance=0), ["not_converged"]), (TrainRequest(episodes=9), [])):
        training = Training(request, duel.limits)
        training.take_turn(training.begin(duel), lambda: False, 300)
        assert [warning["code"] for warning in training.warnings] == codes


def test_a_policy_is_valued_against_the_opponent_that_exploits_it():
    # Untrained, it always takes 1. From 5 that leaves 4, and the opponent takes 1, so that it leaves 2.
    exact = optimum(new_session(nim(5), agent={"gamma": 1}))
    assert [exact["optimal_value"], exact["policy_value"], exact["second_policy_value"]] == [1, -1, -1]
    only_as_second = {"optimal_value": 0.0, "policy_value": 0.0, "second_policy_value": -1.0, "warnings": []}
    assert [warning["code"] for warning in shortfall_warnings(only_as_second)] == ["short_of_optimum"]


@pytest.mark.parametrize("gamma", [0.5, 0.99, 1])
def test_a_game_of_chance_that_can_repeat(gamma):
    """Each shoots in turn and hits one time in three, so v = 1/3 − 2/3 γ v."""
    duel = game(("aim", "shoot", "end", 1 / 3, 1, True), ("aim", "shoot", "aim", 2 / 3))
    assert optimum(new_session(duel, agent={"gamma": gamma}))["optimal_value"] == approx(1 / (3 + 2 * gamma), rel=1e-10)


def test_a_game_without_end():
    paying = game(("s", "take", "s", 1, 1))
    assert optimum(new_session(paying))["optimal_value"] == approx(1 / 1.99, rel=1e-9)
    with pytest.raises(InvalidInput, match="gamma below 1"):
        optimum(new_session(paying, agent={"gamma": 1}))
    drawn = game(("s", "wait", "s"), ("s", "resign", "end", 1, -1, True))
    assert optimum(new_session(drawn, agent={"gamma": 1}))["values"][0].tolist() == [0, -1]


@pytest.mark.parametrize(
    ("world", "first", "second"), [(EXTERNAL, "s", "t"), (EXTERNAL | {"ranges": [[0, 1]]}, [0], [1])]
)
def test_an_opponent_is_a_change_of_sign(world, first, second):
    session = new_session(world | {"players": 2}, agent={"alpha": 1, "gamma": 0.9})
    learn(session, state=second, action="a", reward=10)
    (taken,) = learn(session, state=first, action="a", reward=1, next_state=second)
    assert taken["target"] == approx(1 - 0.9 * 10)
    learn(session, state=second, action="a", reward=10)
    assert session.history(slice(None))["items"][-1]["return"] == 1 - 10


def test_one_sequence_however_it_is_stepped():
    trained, stepped = (new_session(nim(9), agent={"algorithm": "dyna_q"}) for _ in range(2))
    steps = train(trained, episodes=30)["steps"]
    step(stepped, count=7)
    stepped = reloaded(stepped)
    step(stepped, count=steps - 7)
    assert everything(stepped) == everything(trained)


@pytest.mark.parametrize(
    ("board", "reason"), [("O........", "X moves first"), ("x...", "nine of"), (4, "nine of"), ("XXXOO....", "over")]
)
def test_a_board_that_cannot_be_played_is_refused(board, reason):
    with pytest.raises(InvalidInput, match=reason):
        greedy(new_session(TIC_TAC_TOE), board)
