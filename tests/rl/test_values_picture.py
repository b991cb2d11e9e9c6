"""The picture of values on tiles."""

from itertools import product

import pytest
from pytest import approx

from app.errors import InvalidInput
from app.services.plots.of_sessions import SessionPictures
from app.services.plots.pictures import PlotOptions, spec_of
from tests.rl.worlds import control, greedy, learn, new_session, train


def squares(session, **options):
    """Returns the rows of both panels, merged."""
    spec = spec_of(list(SessionPictures.of(session).listed()), "values", PlotOptions(**options))
    values, actions = (panel["data"]["values"] for panel in spec["hconcat"])
    return [value | action for value, action in zip(values, actions, strict=True)]


def middle(square, axis):
    return (square[axis] + square[f"{axis}2"]) / 2


def test_a_square_shows_what_act_answers_there():
    session = new_session(control("MountainCar-v0"))
    assert squares(session) == []
    train(session, episodes=20)
    drawn = squares(session)
    assert 50 < len(drawn) < 48 * 48 / 2
    for square in drawn[::10]:
        answer = greedy(session, [middle(square, "x"), middle(square, "y")])
        assert (square["value"], square["action"]) == (approx(answer["value"]), answer["action"])
    pictures = list(SessionPictures.of(session).listed())
    assert [picture.kind for picture in pictures] == ["values", "returns", "convergence"]
    assert all(picture.draw(PlotOptions()).body for picture in pictures)


def test_the_dimensions_of_an_external_world_can_be_chosen():
    session = new_session({"kind": "external", "actions": ["a", "b"], "ranges": [[0, 1], [10, 20], [100, 200]]})
    states = product((0.18, 0.22), (12.8, 13.2), (178, 182))
    learn(session, transitions=[{"state": list(state), "action": "b", "reward": 1} for state in states])
    for options, place in [({}, (0.2, 13)), ({"x": "2"}, (180, 0.2)), ({"x": "1", "y": "2"}, (13, 180))]:
        drawn = squares(session, **options)
        assert {square["action"] for square in drawn} == {"b"}
        assert all((middle(square, "x"), middle(square, "y")) == approx(place, rel=0.5) for square in drawn)
    for options in ({"x": "3"}, {"x": "1", "y": "1"}):
        with pytest.raises(InvalidInput, match="dimension"):
            squares(session, **options)
